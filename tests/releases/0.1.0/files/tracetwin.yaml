database: "${DATABASE_URL}"
listen: "${LISTEN}"
sources:
  - name: claims
    type: file
    path: traces/
    suite: suite.yaml
    poll: 200ms
    settle: {idle: 1h}
    flows: flows.yaml
    agents:
      production: {python: "tracetwin.demo.agent:build_bad"}
      candidate: {python: "tracetwin.demo.agent:build_fixed"}
    twin:
      snapshot: records.json
      tools: {file_fnol_claim: {writes: true}}
    cases:
      facts: {was anyone hurt: "No, nobody was hurt."}
    detection: {ceilings: {short-call: 0.9}}
slack: {token: xoxb-test-secret, channel: "#alerts", api_url: "${RECEIVER}/api/"}
webhooks:
  - {url: "${RECEIVER}/hooks/first"}
  - {url: "${RECEIVER}/hooks/second"}
model: {name: openai/small, api_base: "${MODEL_URL}", api_key: key}
replay: {model_plays: []}
retention: {conversations: 5000w, max_age: 5000w}
