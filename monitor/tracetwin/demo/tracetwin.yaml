listen: $listen
sources:
  - name: claims
    $connector
    suite: suite.yaml
    prompt_files: [prompts/]
    poll: 1s
    settle: {idle: 2s}  # Two minutes by default; these calls are over in a moment.
    agents:
      production: {python: "tracetwin.demo.agent:build_bad"}
      candidate: {python: "tracetwin.demo.agent:build_fixed"}
    twin: {snapshot: records.json}
    cases:
      facts: {was anyone hurt: "No, nobody was hurt."}
slack: {webhook_url: "$webhook_url"}
