package helm

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmkube "helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/restpath"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/toolclient"
	"github.com/upsim/upsim/sim"
)

// client is Helm's own, made to send one object at a time and to wait in virtual time.
type client struct {
	helmkube.Interface
	*command
}

// Build also assumes the kinds that only the real cluster has.
func (c *client) Build(reader io.Reader, validate bool) (helmkube.ResourceList, error) {
	text, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	resources, err := c.Interface.Build(bytes.NewReader(text), validate)
	if errors.Is(err, &meta.NoKindMatchError{}) || err != nil && strings.Contains(err.Error(), "no matches for kind") {
		if err := c.session.AssumeKinds(slices.Concat(c.definitions(), parse("manifest", string(text), false))); err != nil {
			return nil, err
		}
		c.getter.Forget()
		resources, err = c.Interface.Build(bytes.NewReader(text), validate)
	}
	// Only the crds folder is built before the templates are rendered.
	rendered := c.chart == nil || !slices.ContainsFunc(c.chart.CRDObjects(), func(crd chart.CRD) bool { return bytes.Equal(crd.File.Data, text) })
	if c.reachedCluster = c.reachedCluster || err != nil || rendered; err == nil && rendered && c.needsNamespace {
		err = c.makeNamespace(resources)
	}
	return resources, err
}

// definitions are those of the chart's crds folders.
func (c *command) definitions() (manifests []applied.Manifest) {
	for _, crd := range cmp.Or(c.chart, &chart.Chart{}).CRDObjects() {
		manifests = append(manifests, parse(crd.Filename, string(crd.File.Data), true)...)
	}
	return manifests
}

func (c *client) Create(resources helmkube.ResourceList, options ...helmkube.ClientCreateOption) (*helmkube.Result, error) {
	var failures []error
	for _, one := range resources {
		_, err := c.Interface.Create(helmkube.ResourceList{one}, options...)
		failures = append(failures, err)
		if toolclient.KeyOf(one).Kind == kube.CRDs.Kind {
			c.getter.Forget()
		}
	}
	if len(resources) == 0 {
		failures = append(failures, helmkube.ErrNoObjectsVisited)
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	return &helmkube.Result{Created: resources}, nil
}

func (c *client) Delete(resources helmkube.ResourceList, policy metav1.DeletionPropagation) (_ *helmkube.Result, failures []error) {
	for _, one := range resources {
		_, errs := c.Interface.Delete(helmkube.ResourceList{one}, policy)
		failures = append(failures, errs...)
	}
	return &helmkube.Result{Deleted: resources}, failures
}

// GetPodList is only asked for the logs of hooks, and a simulated pod has none.
func (*client) GetPodList(string, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{}, nil
}

func (c *client) GetWaiter(helmkube.WaitStrategy) (helmkube.Waiter, error) {
	return waiter{c.command}, nil
}

// lookups carries the requests of templates.
type lookups struct{ *command }

// RoundTrip makes the run inconclusive if a template misses something that the real cluster may have.
func (l lookups) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.command.RoundTrip(request)
	target := restpath.TargetOf(request)
	if err != nil || !target.IsResourceRequest || l.session.Dump == nil || target.Verb == "get" && response.StatusCode != http.StatusNotFound {
		return response, err
	}
	var kind schema.GroupVersionKind
	err = l.session.Do(func() {
		kind, _ = l.session.Mapper.KindFor(schema.GroupVersionResource{Group: target.APIGroup, Resource: target.Resource}) // the tool has just found it
	})
	if err == nil && !l.session.Installing && (kind.GroupKind() == kube.Secrets.GroupKind || !l.session.Dump.Collected(kind.GroupKind())) {
		err = l.session.Warn(invariants.NotChecked, sim.Key{Kind: kind.Kind, Namespace: target.Namespace, Name: target.Name}.String(),
			"a template looks it up, and the dump holds no objects of that kind: on the real cluster the chart may render otherwise")
	}
	return response, err
}
