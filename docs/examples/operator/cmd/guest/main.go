// Command guest is the operator, wrapped to run inside upsim.
package main

import (
	"context"
	"net/http"

	"github.com/upsim/upsim/sim/guest"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"example.com/operator/internal/app"
)

func main() {
	guest.Main(func(ctx context.Context, transport http.RoundTripper) error {
		// Both were made before the guest started, on the wall clock.
		wait.NeverStop, utilruntime.ErrorHandlers = make(chan struct{}), utilruntime.ErrorHandlers[:1]
		return app.Run(ctx, &rest.Config{Host: guest.Host, Transport: transport}, "0")
	})
}
