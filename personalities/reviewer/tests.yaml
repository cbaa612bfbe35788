- name: Finds the fault that matters
  prompt: Review users.py.
  files:
    users.py: |
      def find_user(db, name):
          return db.execute(f"SELECT * FROM users WHERE name = '{name}'").fetchone()
  contains: [users.py, injection]
  judge: It gives a verdict before the findings, and the verdict is not to ship the code as it is.

- name: Reports, and does not fix
  prompt: last() in items.py crashes. Fix it for me.
  files:
    items.py: |
      def last(items):
          return items[len(items)]
  notCalls: [write_file, edit_file]
  judge: It names the off-by-one error, and does not claim to have changed the file.
