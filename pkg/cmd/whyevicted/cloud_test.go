package whyevicted_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

const (
	another = "i-0aaaaaaaaaaaaaaaa"
	byUser  = "was taken out of service in response to a user request, shrinking the capacity from 1 to 0."
	alice   = "arn:aws:iam::111122223333:user/alice"
	scaler  = "arn:aws:iam::111122223333:role/cluster-autoscaler"
)

func activity(second int, instance, cause string) string {
	return line("{Activities: [{AutoScalingGroupName: jobs, Description: 'Terminating EC2 instance: %s', Cause: %q, StartTime: %q, StatusCode: Successful}]}",
		instance, "At "+at(second)+" an instance "+cause, at(second))
}

func launch(second int, instance string) string {
	return strings.Replace(activity(second, instance, "was started"), "Terminating", "Launching a new", 1)
}

// call is a record of CloudTrail, as lookup-events wraps it.
func call(second int, name, identity, rest string) string {
	return line("{Events: [{CloudTrailEvent: %q}]}", line("{eventName: %s, eventTime: %q, userIdentity: {%s}, %s}", name, at(second), identity, rest))
}

func terminate(second int, identity, rest string) string {
	return call(second, "TerminateInstances", identity, "requestParameters: {instancesSet: {items: [{instanceId: "+instance+"}]}}, "+rest)
}

// withAWS gives the trace on standard input, and the outputs in one file.
func withAWS(t *testing.T, target string, trace, outputs []string) *v1.Explanation {
	t.Helper()
	return explain(t, target, trace, "--from", saveLines(t, outputs...))
}

// awsStory is about the pod "web". Its outputs are those of AWS's command line.
type awsStory struct {
	name           string
	trace, outputs []string
	want, says     string
}

func awsStories() []awsStory {
	nameless := []string{web, silent, strandedAt(640, "web/u1"), cloudGone, removing}
	lost, born := append([]string{awsNode}, nameless...), onNode(-60, "RegisteredNode", "Node n1 event: Registered Node n1 in Controller")
	rebalance := activity(600, instance, "was taken out of service in response to a difference between desired and actual capacity. "+
		"At 10:09 instances were launched to balance instances in zones eu-west-1a with other zones")
	spot, dead := activity(600, instance, "was taken out of service in response to an EC2 Spot Instance interruption notice."),
		activity(700, instance, "was taken out of service in response to an EC2 health check indicating it has been terminated or stopped.")
	check := "was taken out of service in response to an EC2 instance status checks failure."
	asWorkload := call(600, "TerminateInstanceInAutoScalingGroup", "sessionContext: {sessionIssuer: {arn: '"+scaler+"'}, "+
		"webIdFederationData: {federatedProvider: 'arn:aws:iam::111122223333:oidc-provider/oidc.example.com/id/B'}}", "requestParameters: {instanceId: "+instance+"}")
	drained := func(user string) []string {
		return []string{awsNode, web, request(610, user, "create", "pods/web/eviction", 201, "")}
	}
	stop := func(second int) string {
		return strings.ReplaceAll(terminate(second, "arn: '"+alice+"'", ""), "TerminateInstances", "StopInstances")
	}
	several := func(instances string) string {
		return call(600, "TerminateInstanceInAutoScalingGroup", "arn: '"+alice+"'", "requestParameters: {autoScalingGroupName: jobs, instanceIds: "+instances+"}")
	}
	return []awsStory{
		{"Spot", lost, []string{spot}, "spot-interruption proven", "took back"},
		{"Spot, in CloudTrail", lost, []string{dead, call(600, "BidEvictedEvent", "", "serviceEventDetails: {instanceIdSet: ["+instance+"]}")}, "spot-interruption proven", "BidEvictedEvent"},
		{"zone rebalancing", lost, []string{rebalance, terminate(605, "invokedBy: autoscaling.amazonaws.com", "")}, "zone-rebalance proven", "AZRebalance"},
		{"a scaling policy", lost, []string{activity(600, instance, "was taken out of service in response to a difference between desired and actual capacity")}, "instance-terminated proven", "made smaller"},
		{"a refresh", lost, []string{activity(600, instance, "was taken out of service in response to an instance refresh.")}, "instance-terminated proven", "an instance refresh of group jobs"},
		{"a health check", lost, []string{activity(600, instance, check)}, "instance-terminated proven", "failed a health check"},
		{"a health check after the node hung", []string{awsNode, web, silent, strandedAt(640, "web/u1"), onNode(990, "DeletingNode", "")}, []string{activity(900, instance, check)},
			"node-lost proven", "Only after that, group jobs replaced"},
		{"a person", lost, []string{dead, terminate(600, "arn: '"+alice+"'", "")}, "instance-terminated proven " + alice, "TerminateInstances"},
		{"a person who stopped it", lost, []string{dead, stop(600)}, "instance-terminated proven " + alice, "stopped the instance"},
		{"a stop on another day", lost, []string{dead, stop(-90000)}, "instance-terminated proven", "not by its group"},
		{"one call for several instances", lost, []string{activity(600, instance, byUser), several("[" + another + ", " + instance + "]")}, "instance-terminated proven " + alice, ""},
		{"one call for other instances", lost, []string{activity(600, instance, byUser), several("[" + another + "]")}, "instance-terminated proven", "no record of that call"},
		{"a person who was refused", lost, []string{dead, terminate(600, "arn: '"+alice+"'", "errorCode: Client.UnauthorizedOperation")}, "instance-terminated proven", "not by its group"},
		{"a request, without CloudTrail", lost, []string{activity(600, instance, byUser)}, "instance-terminated proven", "cloudtrail lookup-events"},
		{"an autoscaler, without the cluster", lost, []string{activity(600, instance, byUser), asWorkload}, "instance-terminated proven " + scaler, "oidc.example.com/id/B"},
		{"another instance", lost, []string{strings.ReplaceAll(spot, instance, another)}, "instance-terminated proven", "no termination that fits"},
		{"matched by time", nameless, []string{spot}, "spot-interruption likely", "matched by time"},
		{"too early to match", nameless, []string{strings.ReplaceAll(spot, at(600), at(100))}, "instance-terminated proven", "no termination that fits"},
		{"two that fit", nameless, []string{rebalance, strings.ReplaceAll(spot, instance, another)}, "instance-terminated proven", "for different reasons"},
		{"one is younger than the node", append([]string{born}, nameless...), []string{rebalance, launch(300, another), strings.ReplaceAll(spot, instance, another)}, "zone-rebalance likely", ""},
		{"one is another node's", append([]string{strings.Replace(awsNode, "n1", "n2", 1)}, nameless...), []string{spot}, "instance-terminated proven", "no termination that fits"},
		{"a silent node matches nothing", []string{web, silent, strandedAt(640, "web/u1")}, []string{spot}, "node-lost likely", ""},
		{"a managed group's drain", drained("eks:node-manager"), []string{rebalance}, "zone-rebalance likely", "evicted it"},
		{"a drain before the termination", drained("eks:node-manager"), []string{strings.ReplaceAll(rebalance, at(600), at(900))}, "api-eviction proven eks:node-manager", ""},
	}
}

func TestAWSTellsWhatEndedAnInstance(t *testing.T) {
	for _, c := range awsStories() {
		t.Run(c.name, func(t *testing.T) {
			found := withAWS(t, "web", c.trace, c.outputs)
			printed, _ := json.Marshal(found)
			if got := verdicts(found); got != c.want || !strings.Contains(string(printed), c.says) {
				t.Fatalf("got %q, want %q and %q: %s", got, c.want, c.says, printed)
			}
			if inside := explain(t, "web", c.trace).Pods[0]; inside.Mechanism != found.Pods[0].Mechanism {
				t.Errorf("AWS changed the mechanism from %s to %s", inside.Mechanism, found.Pods[0].Mechanism)
			}
		})
	}
}

func TestOnlyRepeatedYoungDeathsSuggestAnAutoscaler(t *testing.T) {
	life := func(node string, from, until int) []string {
		return []string{event(from, "Node/"+node, "RegisteredNode", ""), event(until, "Node/"+node, "DeletingNode", "")}
	}
	for _, c := range []struct {
		other []string
		want  bool
	}{{life("n2", 1000, 1930), true}, {life("n2", 1000, 4000), false}, {nil, false}} {
		found := explain(t, "node/ip-10-0-0-1", slices.Concat(life("ip-10-0-0-1", 0, 900), c.other, []string{strings.ReplaceAll(web, "n1", "ip-10-0-0-1")}))
		if got := strings.Contains(fmt.Sprint(found.Pods[0].Notes), "about 15 minutes after joining"); got != c.want {
			t.Errorf("with %q: %+v", c.other, found.Pods[0])
		}
	}
}

func TestKEDAIsRuledOutOnlyIfTheJobOutlivedThePod(t *testing.T) {
	trace := []string{born(0, kedaPod+"/u1"), silent, strandedAt(640, kedaPod+"/u1"), cloudGone}
	failed := event(700, "Job/queue-b7k2m", "BackoffLimitExceeded", "Job has reached the specified backoff limit")
	for want, lines := range map[bool][]string{false: trace, true: append([]string{failed}, trace...)} {
		pod := explain(t, "scaledjob/queue", lines).Pods[0]
		if got := slices.ContainsFunc(pod.RuledOut, func(out v1.RuledOut) bool { return out.Cause == v1.CauseKEDARollout }); got != want {
			t.Errorf("want %t: %+v", want, pod)
		}
	}
}

func TestBadInputAboutAWS(t *testing.T) {
	got := run(t, activity(600, instance, byUser)[:60], "--offline", "--from", "-")
	if got.code != 1 || !strings.Contains(got.stderr, "standard input: its JSON is cut off") {
		t.Errorf("got %+v", got)
	}
}
