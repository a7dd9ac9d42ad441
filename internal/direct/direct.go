// Package direct is a way past client-go's fake, which copies each body twice.
package direct

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/sim"
)

// Client is what a typed client may offer besides its own methods, for the kinds that are
// stored as their Go types. Neither side changes an object that was sent or received.
type Client interface {
	Get(key sim.Key) (runtime.Object, error)
	Create(key sim.Key, object runtime.Object) (runtime.Object, error)
	Update(key sim.Key, object runtime.Object) (runtime.Object, error)
}
