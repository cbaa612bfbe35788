"""Delivering what arrived from outside the turn: a job's result, or the output of the user's own command."""

from ethos.agent.outside import note_outside
from ethos.agent.turn import Turn
from ethos.history.entries import Notice
from ethos.text import clip


def deliver_mail(turn: Turn) -> None:
    if mail := turn.log.inbox:
        room = turn.window.result_chars
        turn.log.append(*(Notice(letter.text, clip(letter.quoted, room), letter.id) for letter in mail))
        if any(letter.outside for letter in mail):
            note_outside(turn)
