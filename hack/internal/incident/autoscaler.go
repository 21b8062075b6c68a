package incident

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/standin"
)

// Issuer is the issuer that the control plane of these incidents must have. Nothing dials it.
const Issuer = "https://" + issuerID

const (
	issuerID = "oidc.example.com/id/PROD"
	account  = "111122223333"
	iam      = "arn:aws:iam::" + account + ":"
	unscoped = "k8s.io/cluster-autoscaler/enabled"
	scoped   = unscoped + ",k8s.io/cluster-autoscaler/prod"
)

// installAutoscaler is as its Helm chart does it. An empty tag is the cluster's own version.
func (s *Stage) installAutoscaler(tag, discovery string, program standin.Program) {
	if tag == "" {
		tag = fmt.Sprintf("v1.%d.0", version.MustParseSemantic(s.Release).Minor())
	}
	s.check(s.kubelets.Register(s.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1"}, Spec: corev1.NodeSpec{ProviderID: "aws:///eu-west-1a/i-0bbbbbbbbbbbbbbb1"}}))
	s.check(standin.StartIdentityWebhook(s.ctx, s.client, standin.InjectRole))
	s.deleteLater("mutatingwebhookconfiguration/pod-identity-webhook")
	s.apply(standin.AutoscalerRole(metav1.NamespaceSystem, "aws-cluster-autoscaler")...)
	s.deleteLater("clusterrole/kube-system-aws-cluster-autoscaler")
	s.deleteLater("clusterrolebinding/kube-system-aws-cluster-autoscaler")
	s.install(workload{
		kind: "Deployment", namespace: metav1.NamespaceSystem, name: "aws-cluster-autoscaler", image: "registry.k8s.io/autoscaling/cluster-autoscaler:" + tag,
		program:  standin.Autoscaler(s.ctx, s.client, metav1.NamespaceSystem, program),
		metadata: helmRelease(metav1.NamespaceSystem, "autoscaler"), account: `annotations: {eks.amazonaws.com/role-arn: "` + iam + `role/autoscaler"}`,
		container: `command: [./cluster-autoscaler, --cloud-provider=aws, "--node-group-auto-discovery=asg:tag=` + discovery + `"], env: [{name: AWS_REGION, value: eu-west-1}]`,
	})
}

// NewAutoscaler runs cluster-autoscaler 1.35, which crashes on a cluster before 1.34 for want of DeviceClasses.
func (s *Stage) NewAutoscaler() {
	const tag = "v1.35.2"
	s.installAutoscaler(tag, scoped, func(pod *corev1.Pod) (string, bool) {
		_, err := s.client.ResourceV1().DeviceClasses().List(s.ctx, metav1.ListOptions{})
		if err == nil || !strings.HasSuffix(pod.Spec.Containers[0].Image, tag) {
			return "", false
		}
		return klog("E", 0, "reflector.go:138", "Failed to watch *v1.DeviceClass: failed to list *v1.DeviceClass: "+err.Error()), true
	})
	s.Await(metav1.NamespaceSystem, "crashing")
}

// UntrustedAutoscaler crashes cluster-autoscaler for as long as the role in aws/role.json trusts another account.
func (s *Stage) UntrustedAutoscaler() {
	s.saveAccount("cluster-autoscaler")
	s.saveGroups(group("prod-web", "prod", "i-0bbbbbbbbbbbbbbb1"))
	s.installAutoscaler("", scoped, func(pod *corev1.Pod) (string, bool) {
		if role, _ := os.ReadFile(filepath.Join(s.Folder, "aws", "role.json")); strings.Contains(string(role), ":"+pod.Spec.ServiceAccountName+`"`) {
			return "", false
		}
		return klog("F", 0, "aws_cloud_provider.go:389", "Failed to create AWS Manager: cannot autodiscover ASGs: WebIdentityErr: failed to retrieve credentials") +
			"caused by: AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity\n" +
			strings.Repeat("\ngoroutine 7 [select]:\nmain.run()\n\t/gopath/src/k8s.io/autoscaler/cluster-autoscaler/main.go:357 +0x2a\n", 900), true
	})
	s.Await(metav1.NamespaceSystem, "crashing")
}

// saveAccount saves what IAM says of the autoscaler's role, which trusts this service account, and of the provider.
func (s *Stage) saveAccount(trusted string) {
	s.SaveRole(fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": {"Federated": "%soidc-provider/%s"}, "Action": "sts:AssumeRoleWithWebIdentity",
"Condition": {"StringEquals": {"%[2]s:sub": "system:serviceaccount:kube-system:%s", "%[2]s:aud": "sts.amazonaws.com"}}}]}`, iam, issuerID, trusted))
	s.save("aws/provider.json", `{"Url": "`+issuerID+`", "ClientIDList": ["sts.amazonaws.com"]}`)
}

// SaveRole saves the autoscaler's role with this trust policy, as `aws iam get-account-authorization-details` prints it.
func (s *Stage) SaveRole(trust string) {
	s.save("aws/role.json", `{"RoleDetailList": [{"RoleName": "autoscaler", "Arn": "`+iam+`role/autoscaler", "AssumeRolePolicyDocument": `+trust+`,
"RolePolicyList": [{"PolicyName": "scale", "PolicyDocument": {"Statement": [{"Effect": "Allow", "Action": ["autoscaling:*", "ec2:*", "eks:*"], "Resource": "*"}]}}]}]}`)
}

const groupARN = "arn:aws:autoscaling:eu-west-1:" + account + ":autoScalingGroup:1:autoScalingGroupName/"

func group(name, cluster string, instances ...string) string {
	for i, id := range instances {
		instances[i] = `{"InstanceId": "` + id + `"}`
	}
	return fmt.Sprintf(`{"AutoScalingGroupName": %q, "AutoScalingGroupARN": "%s%[1]s", "Instances": [%[3]s], "Tags": [{"Key": %q, "Value": "true"},
{"Key": "k8s.io/cluster-autoscaler/%s", "Value": "owned"}, {"Key": "kubernetes.io/cluster/%[5]s", "Value": "owned"}]}`, name, groupARN, strings.Join(instances, ", "), unscoped, cluster)
}

func (s *Stage) saveGroups(groups ...string) {
	s.save("aws/groups.json", `{"AutoScalingGroups": [`+strings.Join(groups, ",\n")+"]}")
}

// StolenInstance has another cluster's autoscaler terminate the instance under a Job in the
// namespace queue, and saves the group's activity and CloudTrail's record in aws.
func (s *Stage) StolenInstance() {
	const node, instance = "ip-10-0-2-31", "i-0aaaaaaaaaaaaaaa1"
	s.AddNode(node)
	// The garbage collector leaves an object alone if its owner's type is not served.
	s.install(workload{
		kind: "Job", namespace: "queue", name: "encode-b7k2m", image: "example.com/encode:1", spec: "backoffLimit: 0",
		metadata:    "ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, name: encode, uid: encode, controller: true}]",
		podMetadata: `annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}`,
	})
	pod := s.Await("queue", "ready")
	s.event(podRef(pod), 0, "kubelet", "Killing", "Stopping container "+pod.Spec.Containers[0].Name)
	for name, age := range map[string]time.Duration{node: 0, "ip-10-0-2-8": 20 * time.Minute} {
		s.event(nodeRef(name), age+15*time.Minute, "node-controller", "RegisteredNode", "Node "+name+" event: Registered Node "+name+" in Controller")
		s.event(nodeRef(name), age, "node-controller", "NodeNotReady", "Node "+name+" status is now: NodeNotReady")
		s.event(nodeRef(name), age, "cloud-node-controller", "DeletingNode", "Deleting node "+name+" because it does not exist in the cloud provider")
	}
	s.deleteNode(node)
	s.collect(pod)
	s.Await("queue", "")

	at := time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
	s.save("aws/activities.json", fmt.Sprintf(`{"Activities": [{"ActivityId": "1", "AutoScalingGroupName": "prod-jobs", "AutoScalingGroupARN": "%sprod-jobs", "StatusCode": "Successful", "StartTime": %q,
"Description": "Terminating EC2 instance: %s", "Cause": "At %[2]s instance %s was taken out of service in response to a user request, shrinking the capacity from 1 to 0."}]}`, groupARN, at, instance))
	call, _ := json.Marshal(fmt.Sprintf(`{"eventName": "TerminateInstanceInAutoScalingGroup", "eventTime": %q, "awsRegion": "eu-west-1", "userAgent": "aws-sdk-go/1.35.24",
"requestParameters": {"instanceId": %q, "shouldDecrementDesiredCapacity": true}, "userIdentity": {"arn": "arn:aws:sts::%s:assumed-role/staging-cluster-autoscaler/1661343478",
"sessionContext": {"sessionIssuer": {"arn": "%srole/staging-cluster-autoscaler"}, "webIdFederationData": {"federatedProvider": "%[4]soidc-provider/oidc.example.com/id/STAGING"}}}}`, at, instance, account, iam))
	s.save("aws/trail.json", `{"Events": [{"CloudTrailEvent": `+string(call)+"}]}")
}

// UnscopedAutoscaler makes this the cluster staging, whose autoscaler has adopted prod's group too.
func (s *Stage) UnscopedAutoscaler() {
	s.saveAccount("aws-cluster-autoscaler")
	s.saveGroups(group("staging-web", "staging", "i-0bbbbbbbbbbbbbbb1"), group("prod-jobs", "prod"))
	s.installAutoscaler("", unscoped, nil)
	s.Await(metav1.NamespaceSystem, "ready")
	s.event(corev1.ObjectReference{Kind: "ConfigMap", Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-status"}, time.Minute,
		"cluster-autoscaler", "DeleteUnregistered", "Removed unregistered node aws:///eu-west-1a/i-0aaaaaaaaaaaaaaa1")
}
