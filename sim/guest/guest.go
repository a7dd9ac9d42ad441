// Package guest runs a Kubernetes controller inside upsim, in virtual time.
//
// The controller keeps its goroutines, informers, leader election and calls of
// time.Now. They run in a [testing/synctest] bubble whose clock upsim drives, and
// reach the simulated cluster through an [http.RoundTripper]:
//
//	func main() {
//		guest.Main(func(ctx context.Context, transport http.RoundTripper) error {
//			return run(ctx, &rest.Config{Host: guest.Host, Transport: transport})
//		})
//	}
//
// Build that with `upsim build`, and give it to `upsim run --guest NAME=PROGRAM`.
//
// A guest runs on your own machine, with your rights. Replace the host commands,
// signals and files that it would use on a node before you first run it.
//
// This module needs only the standard library, so it suits any version of client-go.
package guest

import (
	"context"
	"io"
	"net/http"
	"os"
)

// Host is the address of the simulated API server. Nothing dials it.
const Host = "http://" + hostName

const hostName = "upsim.invalid"

// Run is a controller's main function. The context ends when its pod is told to stop.
type Run func(ctx context.Context, transport http.RoundTripper) error

// Func makes a guest that runs in the test's own process, for the Func field of
// scenarios.Guest. Unlike a program, it keeps its package variables through a
// restart, and a panic in a goroutine that it starts ends the test.
func Func(run Run) func(io.ReadWriter) {
	return func(pipe io.ReadWriter) { newBubble(pipe).serve(run) }
}

// Pod is where a guest runs.
type Pod struct {
	Namespace, Name, Node, ServiceAccount string
	// Args and Env are the container's, if upsim was asked to pass them on. Env has
	// NAME=value entries. [Main] has also put them in os.Args and the environment.
	Args, Env []string
}

type bubbleKey struct{}

// PodOf returns the pod of the guest that was given the context. It is empty
// unless the guest runs for an image.
func PodOf(ctx context.Context) Pod {
	if b, ok := ctx.Value(bubbleKey{}).(*bubble); ok {
		return Pod(b.start.Pod)
	}
	return Pod{}
}

// Log returns a writer whose lines go into the trace. For a program, so do
// those of standard output and standard error.
func Log(ctx context.Context) io.Writer {
	if b, ok := ctx.Value(bubbleKey{}).(*bubble); ok && b.output == nil {
		return (*logWriter)(b)
	}
	return os.Stderr
}

type logWriter bubble

func (w *logWriter) Write(text []byte) (int, error) {
	b := (*bubble)(w)
	b.lock.Lock()
	b.report.Log = append(b.report.Log, text...)
	b.lock.Unlock()
	b.stir()
	return len(text), nil
}
