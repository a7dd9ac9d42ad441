package seams

import (
	"math/rand/v2"
	"time"

	appsv1 "k8s.io/api/apps/v1"
)

// Cluster is the replaceable decisions of the StatefulSet controller.
type Cluster struct {
	// SortRevisions orders a listing in place, the newest last.
	SortRevisions func(revisions []*appsv1.ControllerRevision, random *rand.Rand)
	// ReuseRevision decides, when the name of a new revision is taken, whether
	// the revision that has it will do. If not, the name counts as a hash
	// collision. holdsTemplate reads that revision from the server.
	ReuseRevision func(holdsTemplate func() (bool, error)) (bool, error)
	// Resync is called at each sync of a StatefulSet, and may ask for another.
	Resync func(again func(after time.Duration))
}
