package aws

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// Activity is something that an Auto Scaling group did.
type Activity struct {
	Group                          string `json:"AutoScalingGroupName"`
	GroupARN                       string `json:"AutoScalingGroupARN"`
	Description, Cause, StatusCode string
	StartTime                      Time
	Origin                         evidence.Origin `json:"-"`
}

// is allows for the spaces of text that was pasted.
func (a Activity) is(what string) bool {
	return strings.HasPrefix(strings.Join(strings.Fields(a.Description), " "), what)
}

// Terminated is the instance that the activity ended, if it ended one. Its cause may name others too.
func (a Activity) Terminated() string {
	if !a.is("Terminating EC2 instance") || a.StatusCode == "Failed" || a.StatusCode == "Cancelled" {
		return ""
	}
	return InstanceIn(a.Description)
}

// Launched is the instance that the activity started, if it started one.
func (a Activity) Launched() string {
	if !a.is("Launching a new EC2 instance") {
		return ""
	}
	return InstanceIn(a.Description)
}

// Time is a date, or seconds since 1970 as version 1 of the CLI prints some.
type Time struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) error {
	var seconds float64
	if string(data) == "null" {
		return nil
	} else if json.Unmarshal(data, &seconds) == nil {
		t.Time = time.UnixMilli(int64(seconds * 1000))
		return nil
	}
	date := strings.Replace(strings.Trim(string(data), `"`), " ", "T", 1) // as Python and YAML write it
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if moment, err := time.Parse(layout, date); err == nil {
			t.Time = moment
			return nil
		}
	}
	return fmt.Errorf("%.40s is not a time with a zone, such as 2025-03-04T10:09:30Z", data)
}

// The events in CloudTrail that end or stop instances.
const (
	EventTerminateInGroup = "TerminateInstanceInAutoScalingGroup"
	EventTerminate        = "TerminateInstances"
	EventStop             = "StopInstances"
	EventSpotEviction     = "BidEvictedEvent"
)

// TerminationEvents lists them.
func TerminationEvents() []string {
	return []string{EventTerminateInGroup, EventTerminate, EventStop, EventSpotEviction}
}

// Termination is CloudTrail's record of an instance being ended.
type Termination struct {
	Event, Instance, Region string
	Time                    time.Time
	// Caller is an ARN, or else a service's name. Role is set if the caller had assumed one.
	Caller, Role, UserAgent string
	// Service is set if one of AWS's acted.
	Service string
	// Issuer, without its scheme, is set if the caller came with a cluster's token.
	Issuer string
	// Shrinks means that the group was told not to replace the instance.
	Shrinks bool
	Origin  evidence.Origin
}

// ParseTerminations reads one record of CloudTrail. Other events, and calls that failed, give nothing.
func ParseTerminations(content []byte) ([]Termination, error) {
	var record struct {
		EventName, ErrorCode, UserAgent, AWSRegion string
		EventTime                                  Time
		UserIdentity                               struct {
			ARN, InvokedBy string
			SessionContext struct {
				SessionIssuer       struct{ ARN string }
				WebIDFederationData struct{ FederatedProvider string }
			}
		}
		RequestParameters struct {
			InstanceID                     string
			InstanceIDs                    []string
			ShouldDecrementDesiredCapacity bool
			InstancesSet                   struct{ Items []Instance }
		}
		ServiceEventDetails struct{ InstanceIDSet []string }
	}
	err := json.Unmarshal(content, &record)
	if record.ErrorCode != "" || (record.EventName != "" && !slices.Contains(TerminationEvents(), record.EventName)) {
		return nil, nil // other events give these fields other shapes
	} else if err != nil {
		return nil, fmt.Errorf("a record of CloudTrail is damaged: %w", err)
	}
	instances := slices.Concat(record.ServiceEventDetails.InstanceIDSet, record.RequestParameters.InstanceIDs, []string{record.RequestParameters.InstanceID})
	for _, item := range record.RequestParameters.InstancesSet.Items {
		instances = append(instances, item.InstanceID)
	}
	who := record.UserIdentity
	_, issuer, _ := strings.Cut(who.SessionContext.WebIDFederationData.FederatedProvider, ":oidc-provider/")
	var found []Termination
	for _, instance := range instances {
		if instance != "" {
			found = append(found, Termination{
				Event: record.EventName, Instance: instance, Region: record.AWSRegion, Time: record.EventTime.Time, UserAgent: record.UserAgent,
				Caller: cmp.Or(who.ARN, who.InvokedBy), Role: who.SessionContext.SessionIssuer.ARN, Service: who.InvokedBy, Issuer: issuer,
				Shrinks: record.RequestParameters.ShouldDecrementDesiredCapacity,
			})
		}
	}
	return found, nil
}
