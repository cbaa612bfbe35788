"""The one door: a front end passes input in here, draws the events and answers the questions."""
