from ethos.events import Choice
from ethos.terminal.ranking import ranked
from tests.terminal.keys import DOWN


def test_the_id_counts_most_then_the_name_then_the_description():
    rows = [
        ("a", "Al", "Prunes a rose"),
        ("b", "Wild Rose", ""),
        ("c", "Cy", ""),
        ("rosebud", "Bud", ""),
        ("rose", "", ""),
    ]
    choices = [Choice(id, f"{id} {name} {about}", name=name) for id, name, about in rows]
    assert [choice.value for _, choice in ranked(choices, "Rose")] == ["rose", "rosebud", "b", "a"]
    assert [choice.value for _, choice in ranked(choices, "rose prunes")] == ["a"]
    assert ranked(choices, "3") == [(3, choices[2])]


def test_one_in_a_thousand_is_found_and_its_name_is_shown(ethos):
    for number in range(1000):
        ethos.personality(f"helper-{number}", config="description: Works for the head gardener")
    ethos.personality("moss")
    ethos.write("personalities/moss/config.yaml", "name: Head Gardener")
    terminal = ethos.terminal()
    terminal.enter("/personality", then="type to search")
    terminal.type("head gard" + DOWN)
    terminal.wait_for("2 of 1,001")
    terminal.enter("ener", then="Now moss · Head Gardener")
    terminal.wait_for_prompt("moss")
    assert terminal.text.count("moss · Head Gardener") == 2  # The status line too.
