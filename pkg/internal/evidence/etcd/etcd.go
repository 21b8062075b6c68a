// Package etcd asks an etcd cluster about its members, and knows the rule of quorum.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// AnswerTime is how long a member gets to answer. All are asked at once.
const AnswerTime = 3 * time.Second

// ID is a member's or a cluster's. It is decimal in etcd's JSON, and hexadecimal everywhere else.
type ID uint64

func (id ID) String() string { return strconv.FormatUint(uint64(id), 16) }

// Listing is one member's answer to `member list`.
type Listing struct {
	ClusterID, AnsweredBy ID
	Members               []Listed
}

// Listed is a member as the list has it. "Started" there only means that it once had a name.
type Listed struct {
	ID         ID       `json:"ID"`
	Name       string   `json:"name"`
	PeerURLs   []string `json:"peerURLs"`
	ClientURLs []string `json:"clientURLs"`
	IsLearner  bool     `json:"isLearner"`
}

// Status is an answer to `endpoint status`, which needs no quorum.
type Status struct {
	ClusterID, MemberID, Leader ID
	Version                     string
	DBSize                      int64
	RaftIndex                   uint64
	Errors                      []string
}

// SilenceError means that the question was put, and the member did not answer.
// Any other error means that it could not be put, which says nothing about the member.
type SilenceError struct{ Detail string }

func (e *SilenceError) Error() string { return e.Detail }

// Route is a way to one member: a pod to run etcdctl in, or just an address.
type Route struct {
	Pod      *Pod
	Endpoint string
}

// Reader asks etcd, and changes nothing. It is safe for concurrent use.
type Reader interface {
	// Endpoints are those that the user gave. Without any, etcd is reached through its pods.
	Endpoints() []string
	Members(ctx context.Context, route Route) (Listing, error)
	// Status asks the address, from wherever the route leads.
	Status(ctx context.Context, route Route, address string) (Status, error)
	// Room is the free space, in bytes, where a snapshot of this size would go.
	Room(ctx context.Context, route Route, size int64) (int64, error)
	// SnapshotPlace says where a snapshot through this route goes.
	SnapshotPlace(route Route) string
}

// Replay is a Reader whose answers are stored, so that asking again cannot change them.
type Replay interface {
	Reader
	IsReplay() bool
}

// Client can also change etcd. Only the executor has one.
type Client interface {
	Reader
	// Snapshot saves and checks one, and says where it is.
	Snapshot(ctx context.Context, route Route, of Status, before ID) (string, error)
	Remove(ctx context.Context, route Route, member ID) error
}

// roomNeeded leaves as much again as the snapshot takes, and four segments of
// the write-ahead log: a survivor whose disk fills up takes the quorum with it.
func roomNeeded(size int64) int64 { return 2*size + 256<<20 }

// CheckRoom fails unless a snapshot of this member is known to fit.
func CheckRoom(ctx context.Context, reader Reader, of *Member) error {
	place, size := reader.SnapshotPlace(*of.Route), of.Status.DBSize
	room, err := reader.Room(ctx, *of.Route, size)
	if err != nil {
		return fmt.Errorf("cannot tell whether a snapshot fits at %s: %w", place, err)
	}
	if room < roomNeeded(size) {
		return fmt.Errorf("%w at %s: %d MiB may be all that is free, and %d MiB must be", ErrNoRoom, place, room>>20, roomNeeded(size)>>20)
	}
	return nil
}

// ErrNoRoom means that the free space is known, and too little.
var ErrNoRoom = errors.New("no room for a snapshot")
