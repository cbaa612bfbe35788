"""Delivering what arrived from outside the turn: a job's result, a process's end, or the user's own command."""

from ethos.agent.background import deliver_news
from ethos.agent.fitting import fit
from ethos.agent.outside import note_outside
from ethos.agent.turn import Turn
from ethos.history.entries import Notice


def deliver_mail(turn: Turn) -> None:
    deliver_news(turn)
    if mail := turn.log.inbox:
        turn.log.append(*(Notice(letter.text, fit(turn, letter.quoted), letter.id) for letter in mail))
        if any(letter.outside for letter in mail):
            note_outside(turn)
