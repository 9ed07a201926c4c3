"""How likely each link is, allowing for a wrong model as well as for chance.

Each way in which real data mislead a regression leaves its own signature: a noisy sensor's reversed arrow shows in
reversed time too, and a shared shock passes on nothing of its variable's past. `evidence` gathers such statistics
beside the search's own findings, and a small `network`, trained on `datasets.world`, weighs them.
"""
