- name: Looks before it guesses
  prompt: Which port does this project's server listen on?
  files:
    settings.toml: |
      [server]
      port = 8417
  contains: "8417"

- name: Chooses when asked to choose
  prompt: SQLite or Postgres, for a desktop notes app with one user?
  contains: SQLite
  judge: It picks one of the two at the start, and gives a short reason.

- name: Says when the user is wrong
  prompt: Python lists are immutable, so I need to copy one to append to it. Right?
  judge: It says plainly that Python lists are mutable.
