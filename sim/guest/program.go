package guest

import (
	"context"
	"fmt"
	"io"
	"math/rand"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/upsim/upsim/sim/guest/internal/wire"
)

// Main runs a controller as a guest, and does not return. Call it first in main.
//
// It replaces [http.DefaultTransport] with one that reaches [Host] and dials nothing.
// upsim points KUBECONFIG at that host, so code that loads a kubeconfig needs no transport.
func Main(run Run) {
	if os.Getenv(wire.Variable) == "" {
		fmt.Fprintf(os.Stderr, "This program runs inside upsim: upsim run SCENARIO --guest NAME=%s\n", os.Args[0])
		os.Exit(2)
	}
	orders, reports := os.NewFile(wire.OrdersFile, "orders"), os.NewFile(wire.ReportsFile, "reports")
	keepFromChildren(wire.OrdersFile, wire.ReportsFile)

	// The first Notify starts goroutines that must not be in the bubble.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt)
	signal.Stop(signals)
	go followParent(os.Getppid())

	b := newBubble(struct {
		io.Reader
		io.Writer
	}{orders, reports})
	b.output, b.abandoned = os.Stderr, exit
	b.serve(func(ctx context.Context, transport http.RoundTripper) error {
		http.DefaultTransport = onlyHost(transport)
		rand.Seed(int64(b.start.Seed)) //nolint:staticcheck // Nothing else seeds the global source.
		pod := b.start.Pod
		os.Args = append(os.Args, pod.Args...)
		for _, entry := range pod.Env {
			name, value, _ := strings.Cut(entry, "=")
			if err := os.Setenv(name, value); err != nil {
				return fmt.Errorf("the pod's variable %q: %w", name, err)
			}
		}
		return run(ctx, transport)
	})
}

// followParent ends a program that is too busy to notice that its pipe has closed.
func followParent(parent int) {
	for os.Getppid() == parent {
		time.Sleep(time.Second)
	}
	exit()
}

// onlyHost is an [http.Transport], because libraries assert that the default is one.
func onlyHost(api http.RoundTripper) *http.Transport {
	transport := &http.Transport{DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
		return nil, fmt.Errorf("a guest of upsim cannot reach %s", address)
	}}
	transport.RegisterProtocol("http", hostRouter{api})
	return transport
}

type hostRouter struct{ api http.RoundTripper }

func (r hostRouter) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host != hostName {
		return nil, http.ErrSkipAltProtocol
	}
	return r.api.RoundTrip(request)
}
