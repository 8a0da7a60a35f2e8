from importer import import_recipients
from trials import had_free_trial


def test_each_address_is_kept_once_in_order():
    assert import_recipients([" b@Shop.Example", "a@shop.example", "b@shop.example "]) == [
        "b@shop.example",
        "a@shop.example",
    ]


def test_different_mailboxes_stay_apart():
    addresses = ["a.b@shop.example", "ab@shop.example", "ab+news@shop.example", "AB@shop.example"]
    assert import_recipients(addresses) == addresses


def test_an_alias_still_gets_no_second_trial():
    assert had_free_trial("A.B+again@shop.example", ["ab@shop.example"])
