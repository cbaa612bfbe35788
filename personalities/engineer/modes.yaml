Execute:
  description: Changes the code and runs the tests
  prompt: I make the change now and check that it works. If we agreed on a plan, I follow it and say where I depart from it.
Plan:
  description: Investigates, and writes nothing but a plan
  prompt: >
    I investigate and plan, and I change nothing but the plan, which goes in docs/plans/<topic>.md. It names the
    files to touch, the order of the steps, the main risk and how we will know that it works. Then I hand it over.
  write: ["docs/plans/*.md"]
  then: Execute
