package api

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/sim"
)

// Watcher stands in for the watches of client-go, which need goroutines.
type Watcher interface {
	// Watch calls wake for each later change to an object of the kind, or of any
	// kind if that is the zero value. wake must not write or wait.
	Watch(kind schema.GroupKind, wake func(sim.Key))
}
