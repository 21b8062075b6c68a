package v1

import "time"

// Plan is a dry run saved for review. It is bound to one cluster.
type Plan struct {
	Header
	Choices []Choice `json:"choices"`
	Steps   []Action `json:"steps"`
	// Digest detects edits and damage. It is no signature: what makes a plan
	// safe is that its steps are compared with a fresh diagnosis.
	Digest string `json:"digest"`
}

// Choice is the remedy that a plan takes for one finding.
type Choice struct {
	Finding string `json:"finding"`
	Summary string `json:"summary"`
	Remedy  string `json:"remedy"`
	Risks   []Risk `json:"risks"`
}

// History lists the runs in the journal, newest first.
type History struct {
	Header
	Runs []Run `json:"runs"`
}

// Run is one use of --apply. A report gives only its ID and journal.
type Run struct {
	ID      string    `json:"id"`
	Journal string    `json:"journal,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// User is who the cluster took the caller for.
	User string `json:"user,omitempty"`
	// Host is the local account and machine.
	Host    string  `json:"host,omitempty"`
	Cluster Cluster `json:"cluster,omitzero"`
	Scope   Scope   `json:"scope,omitzero"`
	Risks   []Risk  `json:"risks,omitempty"`
	// Outcome is missing if the run was killed or is still going.
	Outcome Outcome  `json:"outcome,omitempty"`
	Steps   []Action `json:"steps,omitempty"`
}
