//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// form is a way in which an audit log is saved.
type form struct {
	name string
	// opening, separator and closing stand around the entries.
	opening, separator, closing string
	entry                       func(c call, name string, at time.Time, id uint64) string
}

var (
	plainLog = form{name: "An audit log", entry: call.entry}
	exports  = []form{
		{name: "GKE's export to Cloud Storage", entry: func(c call, name string, at time.Time, id uint64) string { return c.gkeEntry(name, at, id) + "\n" }},
		{"The output of gcloud logging read", "[\n  ", ",\n  ", "\n]\n", indented(call.gkeEntry)},
		{name: "AKS's export to a storage account", entry: call.storedEntry},
		{"The output of az monitor log-analytics query", "[\n  ", ",\n  ", "\n]\n", indented(call.tableRow)},
	}
)

func indented(entry func(call, string, time.Time, uint64) string) func(call, string, time.Time, uint64) string {
	return func(c call, name string, at time.Time, id uint64) string {
		var out bytes.Buffer
		if err := json.Indent(&out, []byte(entry(c, name, at, id)), "  ", "  "); err != nil {
			panic(err)
		}
		return out.String()
	}
}

// gkeEntry has its keys sorted, as gcloud prints them.
func (c call) gkeEntry(name string, at time.Time, id uint64) string {
	method := strings.Replace(fmt.Sprintf("io.k8s.core.v1.%s.%s.%s", c.resource, c.subresource, c.verb), "..", ".", 1)
	resource := strings.TrimSuffix(fmt.Sprintf("core/v1/namespaces/shop/%s/%s/%s", c.resource, name, c.subresource), "/")
	request, response := "", ""
	if c.hasBodies {
		request, response = `"request":{"@type":"k8s.io/Patch","metadata":{}},`, `"response":`+c.object(name, id)+","
	}
	return fmt.Sprintf(`{"insertId":"%036x","labels":{"authorization.k8s.io/decision":"allow","authorization.k8s.io/reason":%q},`+
		`"logName":"projects/example/logs/cloudaudit.googleapis.com%%2Factivity","operation":{"first":true,"id":"%036[1]x","last":true,"producer":"k8s.io"},`+
		`"protoPayload":{"@type":"type.googleapis.com/google.cloud.audit.AuditLog","authenticationInfo":{"principalEmail":%[3]q},`+
		`"authorizationInfo":[{"granted":true,"permission":%[4]q,"resource":%[5]q}],"methodName":%[4]q,%[6]s`+
		`"requestMetadata":{"callerIp":"192.0.2.1","callerSuppliedUserAgent":%[7]q},"resourceName":%[5]q,%[8]s"serviceName":"k8s.io","status":{"code":0}},`+
		`"receiveTimestamp":%[9]q,"resource":{"labels":{"cluster_name":"prod","location":"europe-west1","project_id":"example"},"type":"k8s_cluster"},"timestamp":%[9]q}`,
		id, allowance, c.user, method, resource, request, userAgent, response, at.Format(time.RFC3339Nano))
}

const aksCluster = "/subscriptions/00000000-0000-0000-0000-000000000000/resourcegroups/shop/providers/microsoft.containerservice/managedclusters/prod"

func (c call) storedEntry(name string, at time.Time, id uint64) string {
	return fmt.Sprintf(`{ "category": "kube-audit", "operationName": "Microsoft.ContainerService/managedClusters/diagnosticLogs/Read", `+
		`"properties": {"log":%q,"stream":"stdout","pod":"kube-apiserver-0"}, "resourceId": %q, "time": %q}`+"\n",
		c.entry(name, at, id), strings.ToUpper(aksCluster), at.Format(time.RFC3339Nano))
}

// tableRow has every value as a string, as the CLI prints them.
func (c call) tableRow(name string, at time.Time, id uint64) string {
	request, response := "None", "None"
	if c.hasBodies {
		request, response = `{"metadata":{}}`, c.object(name, id)
	}
	row, err := json.Marshal(map[string]string{
		"Annotations": fmt.Sprintf(`{"authorization.k8s.io/decision":"allow","authorization.k8s.io/reason":%q}`, allowance),
		"AuditId":     fmt.Sprintf("%036x", id), "Level": "RequestResponse", "Stage": "ResponseComplete", "TableName": "PrimaryResult", "Type": "AKSAudit",
		"ObjectRef":  fmt.Sprintf(`{"resource":%q,"namespace":"shop","name":%q,"apiVersion":"v1","subresource":%q}`, c.resource, name, c.subresource),
		"RequestUri": "/api/v1/namespaces/shop/" + c.resource + "/" + name, "RequestObject": request, "ResponseObject": response,
		"RequestReceivedTime": at.Format(time.RFC3339Nano), "TimeGenerated": at.Format(time.RFC3339Nano), "ResponseStatus": `{"metadata":{},"code":200}`,
		"User": fmt.Sprintf(`{"username":%q,"groups":["system:authenticated"]}`, c.user), "UserAgent": userAgent, "Verb": c.verb, "_ResourceId": aksCluster,
	})
	if err != nil {
		panic(err)
	}
	return string(row)
}
