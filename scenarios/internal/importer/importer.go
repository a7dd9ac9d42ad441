// Package importer starts a cluster from a dump, and carries over what the dump
// shows of things that are not simulated.
package importer

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/admission"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

type importer struct {
	cluster *cluster.Cluster
	view    kube.View
	input   *input.Input
	warn    invariants.Warn
}

// Import puts the objects of the input's dump into an empty cluster. It returns
// what admission gives the new pods of each workload, by the workload's UID.
func Import(c *cluster.Cluster, in *input.Input, warn invariants.Warn) (map[types.UID]*admission.Additions, error) {
	for _, note := range in.Snapshot.Notes {
		warn(note.Kind, note.Subject, note.Message)
	}
	for _, object := range in.Snapshot.Objects {
		// Other runs share the object. The server never writes to what it is sent.
		_, err := admin.Send(c, kube.Restore, object, "")
		if kind := kube.KindOf(object); apierrors.IsNotFound(err) && kinds.Find(kind) != nil && !kinds.Find(kind).Is(kinds.Typed) {
			warn(invariants.NotModelled, kube.KeyOf(object).String(), "is left out, since upsim does not serve its API version")
		} else if err != nil {
			return nil, fmt.Errorf("%s cannot be imported: %w", kube.KeyOf(object), err)
		}
	}
	im := &importer{cluster: c, view: c.View(), input: in, warn: warn}
	im.keepBrokenPodsBroken()
	return im.repeatAdmission(), nil
}
