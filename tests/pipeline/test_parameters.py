import pytest

from companion.pipeline.parameters import parse, written

VALID = {
    "p": 100,
    "n": 1e3,
    "s": [1, 2],
    "data": "",
    "flag": False,
    "names": [],
    "cases": [(1, 2.0)],
}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", {}),
        ("p=1e6 s=[1,10]", {"p": 1_000_000, "s": [1, 10]}),
        ("s=[1, 1e3]  n=5", {"s": [1, 1000], "n": 5.0}),
        ("s=7 flag=true", {"s": [7], "flag": True}),
        ("data=my file.csv p=3", {"data": "my file.csv", "p": 3}),
        ("data='a b=c.csv'", {"data": "a b=c.csv"}),
        ("names=age,body mass p=2", {"names": ["age", "body mass"], "p": 2}),
        ("names=age,dose [mg]", {"names": ["age", "dose [mg]"]}),
        ("names=[age, dose [mg]]", {"names": ["age", "dose [mg]"]}),
        ("names=[Na] low,mass (kg, dry),[K]", {"names": ["[Na] low", "mass (kg, dry)", "[K]"]}),
        (["names=body", "mass", "data=a p=3"], {"names": ["body mass"], "data": "a p=3"}),
        ("names=['a,b']", {"names": ["a,b"]}),
        ("data=2020", {"data": "2020"}),
        ("data=$(HOME)`x`;", {"data": "$(HOME)`x`;"}),
        ("cases=[(3, 4), [5, 6]]", {"cases": [[3, 4.0], [5, 6.0]]}),
    ],
)
def test_values_take_the_type_of_their_default(settings, expected):
    assert repr(parse(settings, VALID)) == repr(expected)


@pytest.mark.parametrize(
    "settings",
    ["q=1", "p=1.5", "p=many", "p=[1]", "n=1e999", "s=[]", "s=['a']", "p=True", "p", "p="],
)
def test_a_bad_setting_lists_the_valid_ones(settings):
    with pytest.raises(ValueError, match=r"Valid parameters(.|\n)*p = 100"):
        parse(settings, VALID)


@pytest.mark.parametrize("names", [[], ["a b", "c [d]"], ["a,b", "c"], ["[a]"]])
def test_a_written_setting_reads_back(names):
    assert parse([written("names", names)], VALID) == {"names": names}


def test_a_name_given_twice_is_refused():
    with pytest.raises(ValueError, match="twice"):
        parse("p=1 p=2", VALID)
