apiVersion: v2
name: gatekeeper
version: 1.0.0
