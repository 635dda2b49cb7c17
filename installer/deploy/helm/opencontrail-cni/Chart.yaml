apiVersion: v2
name: opencontrail-cni
description: The OpenContrail CNI plugin, with its installer and its monitor
type: application
# make release sets both.
version: 0.0.0
appVersion: ""
kubeVersion: ">=1.14.0-0"
keywords: [cni, contrail, opensdn, tungsten-fabric]
annotations:
  licenses: Apache-2.0
