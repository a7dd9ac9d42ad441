package fidelity

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/sim"
)

const (
	// dwell is how long a state in which something waits must last.
	dwell = 250 * time.Millisecond
	// silence is how long a state that was not predicted must last. Only a difference
	// costs it. The scheduler takes up to 30 s to retry a pod that nothing woke, and a
	// budget counts a pod as disrupted for 2 min if a namesake replaced it unseen.
	silence = 150 * time.Second
	// longestStep ends a step that never comes to rest.
	longestStep = 5 * time.Minute
)

// plane is one real control plane, on which specimens take turns.
type plane struct {
	driver
	stop func()
}

func startPlane() *plane {
	opened, done, stopped := make(chan live.Access), make(chan struct{}), make(chan error, 1)
	server, err := live.NewServer(live.ServerOptions{Speed: 1000, RealControllers: true, Program: func(ctx context.Context, access live.Access) error {
		opened <- access
		select {
		case <-done:
		case <-ctx.Done():
		}
		return nil
	}})
	Expect(err).NotTo(HaveOccurred())
	kernel := sim.New(server.Clock(sim.Options{}))
	c, err := cluster.New(kernel, cluster.Options{Backend: server})
	Expect(err).NotTo(HaveOccurred())
	p := &plane{driver: driver{recorder: record(c.View())}}
	go func() {
		defer kernel.Close()
		err := server.Expose(kernel, c, func(error) { kernel.Halt() })
		if err == nil {
			err = kernel.Run(100 * 365 * 24 * time.Hour)
		}
		stopped <- errors.Join(err, c.Err(), c.Close())
	}()
	select {
	case access := <-opened:
		p.connect(access.Kubeconfig)
	case err := <-stopped:
		Expect(err).NotTo(HaveOccurred())
	}
	p.stop = func() {
		close(done)
		Expect(<-stopped).To(Succeed())
	}
	return p
}

func (p *plane) connect(kubeconfig string) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	config.Wrap(func(inner http.RoundTripper) http.RoundTripper { return impatient{inner} })
	p.client, err = client.New(config, client.Options{Log: GinkgoLogr})
	Expect(err).NotTo(HaveOccurred())
	p.addStorageClass()
}

// impatient keeps a client from sleeping on a refused eviction.
type impatient struct{ http.RoundTripper }

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Header.Del("Retry-After")
	}
	return response, err
}

// follow runs a specimen up to its first step that is not as predicted.
func (p *plane) follow(s *specimen, predicted history) history {
	defer p.clear(s)
	p.rest = func(index int, look func() observation) (seen observation, agrees bool) {
		for deadline := time.Now().Add(longestStep); time.Now().Before(deadline); {
			_, changed := p.recorder.now()
			seen = look()
			agrees = index < len(predicted.steps) && seen == predicted.steps[index].observation
			wait := silence
			if agrees && seen.whole {
				return seen, true
			} else if agrees {
				wait = dwell
			}
			select {
			case <-changed:
				time.Sleep(20 * time.Millisecond) // changes come in bursts
			case <-time.After(wait):
				return seen, agrees
			}
		}
		seen.text += "\nand it does not come to rest"
		return seen, false
	}
	return p.run(s)
}

func (p *plane) clear(s *specimen) {
	remains := func(kinds ...string) func() bool {
		return func() bool {
			objects, _ := p.recorder.now()
			return slices.ContainsFunc(objects, func(object kube.Object) bool { return slices.Contains(kinds, kube.KindOf(object).Kind) })
		}
	}
	Expect(p.client.Delete(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}})).To(Succeed())
	Eventually(remains(kube.Namespaces.Kind, kube.Volumes.Kind), longestStep).Should(BeFalse())
	Expect(p.client.DeleteAllOf(context.Background(), &corev1.Node{})).To(Succeed())
	Expect(remains(kube.Nodes.Kind)()).To(BeFalse())
}
