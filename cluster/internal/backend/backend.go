// Package backend is the contract between the API server and what decides its
// requests. The server owns names, UIDs, resource versions, the clock and
// addresses, so that every back end gives the same run.
package backend

import (
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// Backend makes a Decider for each cluster.
type Backend interface {
	Name() string
	Open(State) (Decider, error)
}

// State is what a Decider may consult.
type State struct {
	// View has the objects as they are before each request.
	View      kube.View
	Kinds     *kinds.Catalog
	Addresses Allocator
	// Adopt and Fail are for a server that is open to others, between requests.
	// Adopt enters a change that it has made, and Fail ends the run.
	Adopt func(*sim.Actor, kube.Request, kube.Change)
	Fail  func(error)
}

// Allocator hands out cluster IPs and node ports.
type Allocator interface {
	// Assign fills in what a Service lacks, replacing its slices rather than
	// writing to them. It refuses what another Service holds.
	Assign(*corev1.Service) error
}

// Decider applies the API's rules.
type Decider interface {
	// Decide returns what a request changes, which is nothing for a no-op.
	// Each new object is the caller's to give a resource version. An
	// error that is no API status means that the back end itself has failed.
	// A dry run must leave no mark. An apply comes as a create or an update.
	// The request is valid only during the call.
	Decide(*Request) ([]kube.Change, error)
	Close() error
}

// Request is a write that has its name. Its object, which must not be changed,
// has the stored form and agrees with the request in kind, namespace and name.
type Request struct {
	kube.Request
	Served *kinds.Kind
	// Before is the stored object, or nil.
	Before kube.Object
	// Now is the time for every timestamp, and UID that of a new object.
	Now metav1.Time
	UID types.UID
	// User is who asks. Manager is the field manager that the request names, or else its sender's.
	User    User
	Manager string
	// HandedOver is set if the sender has no more use for the object, which may then be stored in place of a copy.
	HandedOver bool
	// Finalized is set by a back end whose update has ended in a deletion: it is the object as updated.
	Finalized kube.Object
}

// User is whom RBAC and admission take a client for. The zero value may do anything.
type User struct {
	Name   string
	Groups []string
}

// Unexplained is how the server reports an error that has no status of its own.
func Unexplained(err error) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: err.Error(),
	}}
}

// TokenVolumePrefix starts the name of the volume that admission gives a pod.
const TokenVolumePrefix = "kube-api-access-"

// TokenVolume is the name of that volume in the pod that the request creates.
func (r *Request) TokenVolume() string { return TokenVolumePrefix + string(r.UID[:5]) }

// Deadline is the deletion timestamp that a grace period gives an object, with
// the period that is then left. A shorter period counts from the first delete.
func (r *Request) Deadline(old kube.Object, grace int64) (*metav1.Time, int64) {
	first, previous := old.GetDeletionTimestamp(), ptr.Deref(old.GetDeletionGracePeriodSeconds(), 0)
	if first == nil {
		return new(metav1.NewTime(r.Now.Add(time.Duration(grace) * time.Second))), grace
	}
	deadline := metav1.NewTime(first.Add(time.Duration(grace-previous) * time.Second))
	if grace < previous && deadline.Before(&r.Now) {
		return new(r.Now), min(grace, 1)
	}
	return &deadline, grace
}
