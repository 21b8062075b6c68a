# Log lines that raise a suspicion, which a diagnosis then checks against the cluster.
#
#   kind     what is suspected, with the values that the pattern names:
#              api-failing     group, version
#              api-missing     kind, version, and group where the line has it
#              denied          user, verb, resource, group, namespace, name
#              aws             action and role, for the name `permission`
#              architecture
#              command         program, or flag
#              old-authorizer  a server that sends v1beta1 access reviews
#              known           nothing to check: the meaning and the advice are shown
#              consequence     an error that follows from an earlier one
#              banner          version
#   name     tells rows of one kind apart
#   needle   text that the line must hold; it is looked for first, as that is quick
#   pattern  a regular expression, if the needle is not enough; \" has become " by then
#   example  a line that the tests match against the row
#   source   the repository, and the file or folder in it

- kind: api-failing
  needle: -> APIServerError
  pattern: '/apis/(?P<group>[a-z0-9.-]+)/(?P<version>v\w+)\S* -> APIServerError'
  example: 'Request attempt #1/9 failed; will retry: GET https://127.0.0.1:1/apis/metrics.k8s.io/v1beta1 -> APIServerError(None, None)'
  source: nolar/kopf kopf/_cogs/clients/api.py
- kind: api-failing
  needle: 'ClientResponseError: 50'
  pattern: 'url=\S*/apis/(?P<group>[a-z0-9.-]+)/(?P<version>v\w+)'
  example: "ClientResponseError: 503, message='Service Unavailable', url='https://127.0.0.1:1/apis/metrics.k8s.io/v1beta1'"
  source: aio-libs/aiohttp aiohttp/client_exceptions.py
- kind: api-failing
  needle: complete list of server APIs
  pattern: 'server APIs: (?P<group>[a-z0-9.-]+)/(?P<version>v\w+): '
  example: 'unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: stale GroupVersion discovery'
  source: kubernetes/client-go discovery/discovery_client.go

- kind: api-missing
  needle: could not find the requested resource
  pattern: '[Ff]ailed to list \*(?P<version>v\d\w*)\.(?P<kind>\w+): the server could not find the requested resource(?: \(get [a-z0-9]+\.(?P<group>[a-z0-9.-]+)\))?'
  example: 'Failed to watch *v1.CSIStorageCapacity: failed to list *v1.CSIStorageCapacity: the server could not find the requested resource'
  source: kubernetes/client-go tools/cache/reflector.go
- kind: api-missing
  needle: no matches for kind
  pattern: 'no matches for kind "(?P<kind>\w+)" in version "(?:(?P<group>[a-z0-9.-]+)/)?(?P<version>v\w+)"'
  example: 'no matches for kind \"Widget\" in version \"example.com/v1\"'
  source: kubernetes/apimachinery pkg/api/meta/errors.go

- kind: denied
  needle: ' in API group '
  pattern: '(?:"(?P<name>[^" ]+)" is forbidden: )?User "(?P<user>[^"]+)" cannot (?P<verb>[a-z]+) resource "(?P<resource>[a-z0-9/-]+)" in API group "(?P<group>[a-z0-9.-]*)"(?: in the namespace "(?P<namespace>[a-z0-9-]+)")?'
  example: 'services is forbidden: User "system:serviceaccount:a:b" cannot list resource "services" in API group "" at the cluster scope'
  source: kubernetes/apiserver pkg/endpoints/handlers/responsewriters/errors.go

- kind: aws
  name: trust
  needle: Not authorized to perform sts:AssumeRoleWithWebIdentity
  meaning: its AWS role does not trust its service account, or does not exist
  example: 'caused by: AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity'
  source: kubernetes/autoscaler cluster-autoscaler/cloudprovider/aws
- kind: aws
  name: provider
  needle: No OpenIDConnect provider found in your account
  meaning: the AWS account has no OIDC provider for this cluster
  example: 'InvalidIdentityToken: No OpenIDConnect provider found in your account for https://issuer.example.com'
  source: kubernetes/autoscaler cluster-autoscaler/cloudprovider/aws
- kind: aws
  name: audience
  needle: Incorrect token audience
  meaning: the OIDC provider does not accept its token's audience
  example: 'InvalidIdentityToken: Incorrect token audience'
  source: kubernetes/autoscaler cluster-autoscaler/cloudprovider/aws
- kind: aws
  name: permission
  needle: 'is not authorized to perform: '
  pattern: 'User: (?P<role>arn:\S+) is not authorized to perform: (?P<action>[\w-]+:\w+)'
  meaning: its AWS identity lacks a permission
  example: 'User: arn:aws:sts::111122223333:assumed-role/scaler/1 is not authorized to perform: autoscaling:DescribeTags'
  source: kubernetes/autoscaler cluster-autoscaler/cloudprovider/aws
- kind: aws
  name: instance-types
  needle: 'EC2 Instance Types: UnauthorizedOperation'
  meaning: its AWS identity lacks ec2:DescribeInstanceTypes
  example: 'Failed to generate AWS EC2 Instance Types: UnauthorizedOperation'
  source: kubernetes/autoscaler cluster-autoscaler/cloudprovider/aws
- kind: aws
  name: no-credentials
  needle: NoCredentialProviders
  meaning: it has no AWS credentials
  example: 'NoCredentialProviders: no valid providers in chain'
  source: aws/aws-sdk-go aws/credentials/chain_provider.go
- kind: aws
  name: no-credentials
  needle: no EC2 IMDS role found
  meaning: it has no AWS credentials
  example: 'failed to refresh cached credentials, no EC2 IMDS role found'
  source: aws/aws-sdk-go-v2 credentials/ec2rolecreds/provider.go
- kind: aws
  name: no-credentials
  needle: Unable to locate credentials
  meaning: it has no AWS credentials
  example: 'botocore.exceptions.NoCredentialsError: Unable to locate credentials'
  source: boto/botocore botocore/exceptions.py

- kind: architecture
  needle: exec format error
  example: 'exec /app: exec format error'
  source: opencontainers/runc libcontainer/standard_init_linux.go

- kind: command
  needle: ': no such file or directory'
  pattern: '^exec (?P<program>\S+): no such file or directory'
  meaning: its program, or that program's interpreter, is not in the image
  example: 'exec /start.sh: no such file or directory'
  source: opencontainers/runc libcontainer/standard_init_linux.go
- kind: command
  needle: ' not found'
  pattern: '^\S*sh: (?:exec: )?(?:(?:line )?\d+: )?(?:exec: )?(?P<program>\S+): (?:command )?not found$'
  meaning: its shell cannot find a program
  example: '/bin/sh: 1: serve: not found'
  source: mirror/busybox shell/ash.c
- kind: command
  needle: 'unknown flag: '
  pattern: 'unknown flag: (?P<flag>--[\w.-]+)'
  meaning: its program does not know a flag
  example: 'Error: unknown flag: --insecure-port'
  source: spf13/pflag flag.go
- kind: command
  needle: 'flag provided but not defined: '
  pattern: 'not defined: (?P<flag>-[\w.-]+)'
  meaning: its program does not know a flag
  example: 'flag provided but not defined: -metrics-addr'
  source: golang/go src/flag/flag.go

- kind: old-authorizer
  needle: 'Failed to make webhook authorizer request: the server could not find the requested resource'
  example: 'Failed to make webhook authorizer request: the server could not find the requested resource'
  source: kubernetes/apiserver plugin/pkg/authorizer/webhook/webhook.go

- kind: known
  name: aws-region
  needle: 'Region'
  pattern: 'MissingRegion: |Missing Region|Failed to get AWS Region: '
  meaning: it does not know its AWS region
  advice: Set AWS_REGION in its environment.
  example: 'MissingRegion: could not find region configuration'
  source: kubernetes/autoscaler cluster-autoscaler/cloudprovider/aws
- kind: known
  name: aws-network
  needle: 'RequestError: send request failed'
  meaning: it cannot reach AWS, which is a fault of the network and not of IAM
  advice: Check its DNS, and its route to the address in the log.
  example: 'caused by: RequestError: send request failed'
  source: aws/aws-sdk-go aws/corehandlers/handlers.go
- kind: known
  name: kubelet-certificate
  needle: contain any IP SANs
  pattern: 'scrape|Kubelet'
  meaning: it does not accept the kubelets' self-signed certificates
  advice: Give the kubelets serving certificates that the cluster signed (serverTLSBootstrap). --kubelet-insecure-tls would switch the check off.
  example: "\"Failed to scrape node\" err=\"x509: cannot validate certificate for 127.0.0.1 because it doesn't contain any IP SANs\""
  source: kubernetes-sigs/metrics-server KNOWN_ISSUES.md
- kind: known
  name: kubelet-unreachable
  needle: Failed to scrape node
  pattern: 'i/o timeout|context deadline exceeded'
  meaning: it cannot reach the kubelets
  advice: Let its pods reach port 10250 of every node.
  example: '"Failed to scrape node" err="dial tcp 127.0.0.1:10250: i/o timeout"'
  source: kubernetes-sigs/metrics-server KNOWN_ISSUES.md
- kind: known
  name: kubelet-name
  needle: Failed to scrape node
  pattern: no such host
  meaning: it cannot resolve the nodes' names
  advice: Put InternalIP first in --kubelet-preferred-address-types.
  example: '"Failed to scrape node" err="lookup one: no such host"'
  source: kubernetes-sigs/metrics-server README.md
- kind: known
  name: kubelet-forbidden
  needle: 'request failed, status: '
  pattern: 'request failed, status: "403 Forbidden"'
  meaning: the kubelets refuse it
  advice: Let its ClusterRole get nodes/metrics. An upgrade of the image alone leaves that out.
  example: '"Failed to scrape node" err="request failed, status: \"403 Forbidden\""'
  source: kubernetes-sigs/metrics-server KNOWN_ISSUES.md
- kind: known
  name: front-proxy
  needle: Unable to authenticate the request
  pattern: certificate signed by unknown authority
  meaning: it does not trust the API server's front-proxy certificate
  advice: Give it the front proxy's authority with --requestheader-client-ca-file.
  example: 'Unable to authenticate the request due to an error: x509: certificate signed by unknown authority'
  source: kubernetes-sigs/metrics-server KNOWN_ISSUES.md

- kind: consequence
  needle: ' to sync'
  pattern: '(?i)(failed|unable) to (wait for )?.*to sync|waiting for .*to sync'
  example: 'failed to wait for widget caches to sync: timed out waiting for cache to be synced'
  source: kubernetes-sigs/controller-runtime pkg/internal/cluster/controller/controller.go
- kind: consequence
  needle: observer has failed
  example: 'Resource observer has failed: (None, None)'
  source: nolar/kopf kopf/_cogs/aiokits/aiotasks.py
- kind: consequence
  needle: ' lost'
  pattern: 'leader ?election lost'
  example: leader election lost
  source: kubernetes-sigs/controller-runtime pkg/manager/internal.go
- kind: consequence
  needle: lost master
  example: lost master
  source: kubernetes/autoscaler cluster-autoscaler/main.go

- kind: banner
  needle: Cluster Autoscaler 1.
  pattern: 'Cluster Autoscaler (?P<version>1\.\d+\.\d+)'
  example: Cluster Autoscaler 1.26.2
  source: kubernetes/autoscaler cluster-autoscaler/main.go
