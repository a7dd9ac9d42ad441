apiVersion: upsim/v1
kind: Scenario
name: update-finishes-2
description: "Fails update-finishes Node/worker-0: was cordoned by node-pools and never uncordoned, so it counts as unavailable and stalls pool worker"
seed: 16979
defects: [no-uncordon]
releases: [{version: 4.8.0}]
steps: [{update: 4.8.0}]
floors: {"*": 0}
