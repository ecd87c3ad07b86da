apiVersion: v2
name: tracetwin
description: Checks production traces of conversational agents, and alerts on regressions
type: application
version: 0.1.0
appVersion: 0.1.0
