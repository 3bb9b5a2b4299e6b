import pytest

from worker.fetch.browser.buttons import Button, Control, choose, meaning

GATE = "This site is for people of 18 years or more."
WALL = "We use cookies."


def control(label, around="", *, prominent=True, asks=False, leaves=False):
    return Control(label, around, prominent, asks, leaves)


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("I am 18 years of age or older - Enter", "I am under 18 - Exit"),
        ("Yes, I\u2019m over 21", "No, I\u2019m not 21 yet"),
        ("Ich bin mindestens 18 Jahre alt", "Ich bin noch nicht 18"),
        ("J'ai plus de 18 ans", "J'ai moins de 18 ans"),
        ("Soy mayor de edad", "Soy menor de 18"),
        ("Tenho 18 anos - entrar no site", "Não tenho 18 anos"),
        ("Sono maggiorenne", "Ho meno di 18 anni"),
        ("Ik ben 18 jaar of ouder", "Ik ben jonger dan 18"),
        ("Mam ukończone 18 lat", "Nie mam 18 lat"),
        ("18 yaş\u0131ndan büyüğüm", "18 yaş\u0131ndan küçüğüm"),
        ("Мне уже исполнилось 18 лет", "Мне нет 18"),
        ("はい、\uff11\uff18歳以上です", "18歳以上ではありません"),
        ("我已年满18岁", "我未满18岁"),
        ("19세 이상입니다", "19세 미만 나가기"),
    ],
)
def test_a_claim_of_age_is_pressed_and_its_denial_is_not(yes, no):
    assert choose([control(no, GATE), control(yes, prominent=False)], Button) == (1, Button.AGE)


@pytest.mark.parametrize(
    ("label", "around", "expected"),
    [
        ("ENTER »", GATE, Button.AGE),
        ("Over 18", "", Button.AGE),
        ("Oui", "Avez-vous 18 ans ?", Button.AGE),
        ("はい", "あなたは18歳以上ですか", Button.AGE),
        ("Accept all", WALL, Button.COOKIES),
        ("Accept cookies", GATE, Button.COOKIES),
        ("Tout accepter et continuer", WALL, Button.COOKIES),
        ("すべて同意する", "Cookieを使用します", Button.COOKIES),
        ("Continue", "Your basket holds 18 things.", None),
        ("Confirm", "Your booking: 2 adults. 20 years in business.", None),
        ("Enter", "This website contains adult material.", Button.AGE),
        ("Yes", "Delete this album?", None),
        ("Continue reading", f"{GATE} {WALL}", None),
        ("I am 18 years old and this is my story of moving out", "", None),
        ("18+", GATE, None),
        ("Accept and subscribe", WALL, None),
        ("Continue with Google", GATE, None),
        ("I am 18, verify by card", GATE, None),
        ("I am 18 - $1", GATE, None),
        ("I am human", GATE, None),
    ],
)
def test_a_bare_yes_means_what_the_text_around_it_asks(label, around, expected):
    assert meaning(control(label, around)) is expected


def test_where_a_control_stands_can_rule_it_out():
    assert meaning(control("Enter", GATE, prominent=False)) is None
    assert meaning(control("I am 18", asks=True)) is None
    assert meaning(control("I am 18", leaves=True)) is None
