# Generated from plugins.yaml by `make generate`.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: fix
spec:
  description: |
    Finds the root cause of a stuck deletion, a crash loop, a failing
    aggregated API, a dead node or etcd member, or a broken autoscaler or AWS
    role. It shows the evidence and the smallest safe repair, and changes
    nothing without --apply.
  homepage: https://github.com/kubectl-fix/kubectl-fix
  platforms:
  - bin: kubectl-fix
    files:
    - from: kubectl-fix
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: amd64
        os: linux
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-fix_{{ .TagName }}_linux_amd64.tar.gz" .TagName }}
  - bin: kubectl-fix
    files:
    - from: kubectl-fix
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: arm64
        os: linux
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-fix_{{ .TagName }}_linux_arm64.tar.gz" .TagName }}
  - bin: kubectl-fix
    files:
    - from: kubectl-fix
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: amd64
        os: darwin
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-fix_{{ .TagName }}_darwin_amd64.tar.gz" .TagName }}
  - bin: kubectl-fix
    files:
    - from: kubectl-fix
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: arm64
        os: darwin
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-fix_{{ .TagName }}_darwin_arm64.tar.gz" .TagName }}
  - bin: kubectl-fix.exe
    files:
    - from: kubectl-fix.exe
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: amd64
        os: windows
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-fix_{{ .TagName }}_windows_amd64.zip" .TagName }}
  shortDescription: Find a fault's root cause and repair it safely
  version: {{ .TagName }}
