package defects

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/upsim/upsim/internal/seams"
)

var _ = register(Defect{
	Name:    "unordered-revisions",
	Summary: "The StatefulSet controller stores a template twice when its cache lags, then picks one of the twins at random on every sync.",
	Report:  "kubernetes issues 56355, 58347",
	Install: func(s *seams.Seams) {
		s.Cluster.ReuseRevision = assumeCollision
		s.Cluster.SortRevisions = sortByNumberOnly
		s.Cluster.Resync = func(again func(time.Duration)) { again(30 * time.Second) }
	},
})

// assumeCollision never looks at the revision that has the name.
func assumeCollision(func() (bool, error)) (bool, error) { return false, nil }

// sortByNumberOnly leaves equal numbers as the cache listed them, in no fixed order.
func sortByNumberOnly(revisions []*appsv1.ControllerRevision, random *rand.Rand) {
	random.Shuffle(len(revisions), func(i, j int) { revisions[i], revisions[j] = revisions[j], revisions[i] })
	slices.SortStableFunc(revisions, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
}
