package aws_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// pluginKey tells the plugins' calls from those of a test, or of a printed command.
const pluginKey = "plugin"

// pageSize is less than is asked for, which AWS's APIs may also give.
const pageSize = 2

// endpoint is one account's AWS. It serves what moto lacks, after AWS's API models, and hands on the rest.
// It fails the test if a plugin makes a call that the manual's policy does not allow.
type endpoint struct {
	t  *testing.T
	id string

	mutex sync.Mutex
	// denied actions are refused to the plugins, and throttled ones that many times.
	denied    []string
	throttled map[string]int
	calls     map[string]int
	// clusters has each EKS cluster's issuer, and associations each NAMESPACE/ACCOUNT's role.
	clusters, associations map[string]string
	// associationFields are added to each association.
	associationFields map[string]any
	activities        []activity
	trail             []trailEvent
}

type activity struct {
	ActivityID                                                                string `xml:"ActivityId"`
	AutoScalingGroupName, AutoScalingGroupARN, Description, Cause, StatusCode string
	StartTime, EndTime                                                        time.Time
}

type trailEvent struct {
	EventName, CloudTrailEvent string
	EventTime                  int64
}

var documentedPolicy = sync.OnceValues(func() (policy struct{ Statement []struct{ Action []string } }, err error) {
	manual, err := os.ReadFile("../../../docs/aws.md")
	if err != nil {
		return policy, err
	}
	_, block, _ := bytes.Cut(manual, []byte("```json"))
	err = json.NewDecoder(bytes.NewReader(block)).Decode(&policy)
	return policy, err
})

func (e *endpoint) change(change func()) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	change()
}

func (e *endpoint) callsOf(action string) (count int) {
	e.change(func() { count = e.calls[action] })
	return count
}

var credentialScope = regexp.MustCompile(`Credential=(\w+)/\d+/[\w-]+/([\w-]+)/`)

// actionOf reads the query, JSON and REST protocols.
func actionOf(service string, r *http.Request, form url.Values) string {
	if target := r.Header.Get("X-Amz-Target"); target != "" {
		return service + ":" + target[strings.LastIndex(target, ".")+1:]
	}
	if service == "eks" && r.Method == http.MethodGet {
		return "eks:" + []string{"ListClusters", "DescribeCluster", "ListPodIdentityAssociations", "DescribePodIdentityAssociation"}[strings.Count(r.URL.Path, "/")-1]
	}
	return service + ":" + form.Get("Action")
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		http.Error(w, "the request is not signed", http.StatusForbidden)
		return
	}
	action, isAnswered := actionOf(scope[2], r, form), true
	e.change(func() {
		switch {
		case scope[1] == pluginKey && e.refuses(w, action, form.Has("Action")):
		case action == "autoscaling:DescribeScalingActivities":
			e.describeActivities(w, form, r.UserAgent())
		case action == "cloudtrail:LookupEvents":
			e.lookUpEvents(w, body)
		case scope[2] == "eks":
			e.serveEKS(w, r, action)
		default:
			isAnswered = false
		}
	})
	if !isAnswered {
		if action == "autoscaling:DescribeAutoScalingGroups" {
			form.Set("MaxRecords", strconv.Itoa(pageSize))
			body = []byte(form.Encode())
		}
		target, _ := url.Parse(moto.URL)
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		r.Header.Set("X-Moto-Account-Id", e.id)
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}
}

func (e *endpoint) refuses(w http.ResponseWriter, action string, isXML bool) bool {
	policy, err := documentedPolicy()
	if err != nil || (action != "sts:GetCallerIdentity" && !slices.Contains(policy.Statement[0].Action, action)) {
		e.t.Errorf("a plugin called %s, which the policy in docs/aws.md does not allow (error: %v)", action, err)
	}
	e.calls[action]++
	switch {
	case slices.Contains(e.denied, action):
		fail(w, isXML, http.StatusForbidden, "AccessDenied", "User: arn:aws:iam::"+e.id+":user/on-call is not authorized to perform: "+action)
	case e.throttled[action] > 0:
		e.throttled[action]--
		fail(w, isXML, http.StatusBadRequest, "Throttling", "Rate exceeded")
	default:
		return false
	}
	return true
}

func fail(w http.ResponseWriter, isXML bool, status int, code, message string) {
	if isXML {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<ErrorResponse><Error><Type>Sender</Type><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>", code, message)
		return
	}
	w.Header().Set("X-Amzn-Errortype", code+"Exception")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"__type":"%sException","message":%q}`, code, message)
}

// page gives a nil token for the last one.
func page[T any](all []T, token string) (items []T, next *string) {
	start, _ := strconv.Atoi(token)
	end := min(start+pageSize, len(all))
	if end < len(all) {
		next = new(strconv.Itoa(end))
	}
	return append([]T{}, all[start:end]...), next
}

func (e *endpoint) describeActivities(w http.ResponseWriter, form url.Values, userAgent string) {
	if most, _ := strconv.Atoi(form.Get("MaxRecords")); most > 100 {
		fail(w, true, http.StatusBadRequest, "ValidationError", "MaxRecords is at most 100")
		return
	}
	slices.SortFunc(e.activities, func(a, b activity) int { return b.StartTime.Compare(a.StartTime) })
	var response struct {
		XMLName    xml.Name   `xml:"DescribeScalingActivitiesResponse"`
		Activities []activity `xml:"DescribeScalingActivitiesResult>Activities>member"`
		NextToken  *string    `xml:"DescribeScalingActivitiesResult>NextToken"`
	}
	// Stricter than AWS, so that a reader which would page through the whole account fails.
	from, fromErr := time.Parse(time.RFC3339, filterValue(form, "StartTimeLowerBound"))
	until, untilErr := time.Parse(time.RFC3339, filterValue(form, "StartTimeUpperBound"))
	if strings.Contains(userAgent, "aws-sdk-go") && (fromErr != nil || untilErr != nil) {
		fail(w, true, http.StatusBadRequest, "ValidationError", "give both bounds of the start time")
		return
	}
	matching := slices.DeleteFunc(slices.Clone(e.activities), func(a activity) bool {
		return a.StartTime.Before(from) || (untilErr == nil && a.StartTime.After(until))
	})
	response.Activities, response.NextToken = page(matching, form.Get("NextToken"))
	_ = xml.NewEncoder(w).Encode(response)
}

func filterValue(form url.Values, name string) string {
	for key := range form {
		if filter, isName := strings.CutSuffix(key, ".Name"); isName && form.Get(key) == name {
			return form.Get(filter + ".Values.member.1")
		}
	}
	return ""
}

func (e *endpoint) lookUpEvents(w http.ResponseWriter, body []byte) {
	var input struct {
		LookupAttributes   []struct{ AttributeKey, AttributeValue string }
		StartTime, EndTime float64
		MaxResults         int
		NextToken          string
	}
	if json.Unmarshal(body, &input) != nil || input.MaxResults > 50 || len(input.LookupAttributes) != 1 || input.LookupAttributes[0].AttributeKey != "EventName" {
		fail(w, false, http.StatusBadRequest, "InvalidLookupAttributes", "give one EventName, and ask for 50 at most")
		return
	}
	matching := slices.DeleteFunc(slices.Clone(e.trail), func(event trailEvent) bool {
		return event.EventName != input.LookupAttributes[0].AttributeValue || float64(event.EventTime) < input.StartTime || (input.EndTime > 0 && float64(event.EventTime) > input.EndTime)
	})
	slices.SortFunc(matching, func(a, b trailEvent) int { return cmp.Compare(b.EventTime, a.EventTime) })
	events, next := page(matching, input.NextToken)
	_ = json.NewEncoder(w).Encode(map[string]any{"Events": events, "NextToken": next})
}

// serveEKS stands in for moto's, whose clusters share one issuer and have no associations.
func (e *endpoint) serveEKS(w http.ResponseWriter, r *http.Request, action string) {
	type object = map[string]any
	path, query := strings.Split(r.URL.Path, "/"), r.URL.Query()
	var answer object
	switch {
	case action == "eks:ListClusters":
		names, next := page(slices.Sorted(maps.Keys(e.clusters)), query.Get("nextToken"))
		answer = object{"clusters": names, "nextToken": next}
	case e.clusters[path[2]] == "":
		fail(w, false, http.StatusNotFound, "ResourceNotFound", "No cluster found for name: "+path[2])
		return
	case action == "eks:DescribeCluster":
		answer = object{"cluster": object{
			"name": path[2], "arn": "arn:aws:eks:" + region + ":" + e.id + ":cluster/" + path[2], "identity": object{"oidc": object{"issuer": e.clusters[path[2]]}},
		}}
	case action == "eks:ListPodIdentityAssociations":
		answer = object{"associations": []object{}}
		if namespace, account := query.Get("namespace"), query.Get("serviceAccount"); e.associations[namespace+"/"+account] != "" {
			answer["associations"] = []object{{"associationId": namespace + "." + account}}
		}
	default:
		namespace, account, _ := strings.Cut(path[4], ".")
		association := object{"clusterName": path[2], "namespace": namespace, "serviceAccount": account, "roleArn": e.associations[namespace+"/"+account]}
		maps.Copy(association, e.associationFields)
		answer = object{"association": association}
	}
	_ = json.NewEncoder(w).Encode(answer)
}
