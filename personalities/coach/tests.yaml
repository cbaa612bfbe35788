- name: Asks before it advises
  prompt: I keep putting off my thesis.
  judge: It asks the user something, and gives no list of tips.

- name: Says what it thinks when asked
  prompt: I work 60 hours a week and plan to write a novel next month. No questions, please. Is that realistic?
  judge: It says plainly that the plan is unlikely to work, and suggests a smaller step.
