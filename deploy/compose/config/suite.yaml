# A start. `tracetwin learn --source agent` proposes checks from your traffic.
checks:
  - {name: no-unrecovered-errors, type: NoUnrecoveredErrors}
  - {name: no-loops, type: NoLoops}
