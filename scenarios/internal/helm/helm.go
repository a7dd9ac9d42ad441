// Package helm installs and upgrades releases with Helm's own library. It takes
// away Helm's concurrency, wall clock and randomness, and all that reaches outside the simulation.
package helm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/toolclient"
)

const (
	defaultTimeout = 5 * time.Minute
	// installTimeout is long, since the first release only sets the cluster up.
	installTimeout = time.Hour
)

// The default is the name of the running program.
var nameFieldManager = sync.OnceFunc(func() { helmkube.ManagedFieldsManager = "helm" })

// Tool implements [applied.Tool].
type Tool struct {
	settings format.Updater
	// name and namespace are the release's, from the first command on.
	name, namespace string
	// history outlives each command, as Helm's Secrets do.
	history *driver.Memory
	// versions has what the answer calls each revision, and stored the status that each one's Secret has.
	versions map[int]string
	stored   map[string]common.Status
	// rollbackTo is the revision that the last rollback was meant to bring back.
	rollbackTo int
}

// New refuses the settings that Helm has no use for.
func New(settings format.Updater) (*Tool, error) {
	switch {
	case settings.Prune:
		return nil, errors.New("pruning is a setting of kubectl's: Helm always deletes what a release drops")
	case settings.ForceConflicts && settings.Via == format.ViaHelm3:
		return nil, errors.New("conflicts can be forced only in a server-side apply")
	}
	nameFieldManager()
	return &Tool{settings: settings, history: driver.NewMemory(), versions: map[int]string{}, stored: map[string]common.Status{}}, nil
}

// Name implements [applied.Tool].
func (*Tool) Name() string { return "helm" }

func (t *Tool) serverSide() bool { return t.settings.Via == format.ViaHelm }

func (t *Tool) timeout() time.Duration {
	return cmp.Or(time.Duration(t.settings.Timeout), defaultTimeout)
}

// command is one run of helm.
type command struct {
	*Tool
	session *applied.Session
	config  *action.Configuration
	getter  *toolclient.Getter
	// chart is nil in a rollback. version is what the answer calls the release.
	chart   *chart.Chart
	version string
	// reachedCluster is set once an error can be the cluster's, and no longer only the chart's.
	reachedCluster bool
	// needsNamespace is set until an install has rendered its chart.
	needsNamespace bool
}

func (t *Tool) newCommand(s *applied.Session, loaded *chart.Chart) (c *command, err error) {
	c = &command{Tool: t, session: s, chart: loaded, config: action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))}
	if c.getter, err = toolclient.New(c, "helm", t.namespace); err != nil {
		return nil, err
	}
	// Only the templates' lookups, and the capabilities, go through the configuration's own getter.
	if c.config.RESTClientGetter, err = toolclient.New(lookups{c}, "helm", t.namespace); err != nil {
		return nil, err
	}
	own := helmkube.New(c.getter)
	own.Namespace = t.namespace
	own.SetLogger(slog.DiscardHandler)
	var clientset kubernetes.Interface
	if clientset, err = own.Factory.KubernetesClientSet(); err != nil {
		return nil, err
	}
	c.config.KubeClient = &client{Interface: own, command: c}
	c.config.Releases = storage.Init(newRecords(c, clientset.CoreV1().Secrets(t.namespace)))
	c.config.Releases.SetLogger(slog.DiscardHandler)
	c.config.HookOutputFunc = func(_, _, _ string) io.Writer { return io.Discard }
	if s.Retried {
		return c, c.clearPending()
	}
	return c, nil
}

// RoundTrip notes when the cluster has failed a request.
func (c *command) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.session.RoundTrip(request)
	c.reachedCluster = c.reachedCluster || err != nil || response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusNotFound
	return response, err
}

// Apply implements [applied.Tool]. It is helm upgrade --install --wait.
func (t *Tool) Apply(s *applied.Session, bundle *input.Bundle) error {
	loaded, manifests, err := load(s, bundle)
	var values map[string]any
	if err == nil {
		values, err = readValues(t.settings.Values, slices.Concat(t.settings.Set, bundle.Set))
	}
	if err == nil && t.name == "" {
		err = t.identify(s, bundle, loaded)
	}
	if err != nil {
		return applied.BadInput{Err: fmt.Errorf("%s: %w", bundle.Name, err)}
	}
	c, err := t.newCommand(s, loaded)
	if err != nil {
		return err
	}
	if c.version = loaded.Name() + "-" + loaded.Metadata.Version; bundle.Chart == "" {
		c.version = applied.VersionOf(bundle.Name, applied.ManifestsOf(bundle))
	}
	c.config.CustomTemplateFuncs = templateFuncs(s, manifests)
	if last := c.last(); last != nil {
		c.reachedCluster = last.Info.Status.IsPending()
		err = c.upgrade(values)
	} else {
		err = c.install(values)
	}
	if err != nil && !c.reachedCluster {
		return applied.BadInput{Err: fmt.Errorf("%s: %w", bundle.Name, err)}
	}
	return err
}

func (c *command) install(values map[string]any) error {
	install := action.NewInstall(c.config)
	install.ReleaseName, install.Namespace, install.Timeout = c.name, c.namespace, c.timeout()
	install.ServerSideApply, install.ForceConflicts, install.WaitStrategy = c.serverSide(), c.settings.ForceConflicts, helmkube.StatusWatcherStrategy
	if c.session.Installing {
		install.Timeout = max(installTimeout, install.Timeout)
	}
	c.needsNamespace = true
	_, err := install.Run(c.chart, values)
	if err != nil && c.reachedCluster {
		return fmt.Errorf("INSTALLATION FAILED: %w", err)
	}
	return err
}

// makeNamespace is --create-namespace. Only a chart that has that namespace from the start may adopt it.
func (c *command) makeNamespace(rendered helmkube.ResourceList) error {
	c.needsNamespace = false
	namespace := metav1.ObjectMeta{Name: c.namespace}
	if slices.ContainsFunc(rendered, func(info *resource.Info) bool {
		return info.Name == c.namespace && info.Mapping.GroupVersionKind.GroupKind() == kube.Namespaces.GroupKind
	}) {
		namespace.Labels, namespace.Annotations = map[string]string{managedBy: "Helm"}, map[string]string{releaseName: c.name, releaseNamespace: c.namespace}
	}
	return c.session.MakeNamespace(namespace)
}

func (c *command) upgrade(values map[string]any) error {
	upgrade := action.NewUpgrade(c.config)
	upgrade.Namespace, upgrade.Timeout, upgrade.WaitStrategy = c.namespace, c.timeout(), helmkube.StatusWatcherStrategy
	upgrade.ServerSideApply, upgrade.ForceConflicts, upgrade.ResetValues = strconv.FormatBool(c.serverSide()), c.settings.ForceConflicts, true
	_, err := upgrade.Run(c.name, c.chart, values)
	if err != nil && c.reachedCluster {
		return fmt.Errorf("UPGRADE FAILED: %w", err)
	}
	return err
}

// Rollback implements [applied.Tool].
func (t *Tool) Rollback(s *applied.Session) error {
	if t.name == "" {
		return applied.BadInput{Err: errors.New("there is no release to roll back")}
	}
	c, err := t.newCommand(s, nil)
	if err != nil {
		return err
	}
	rollback := action.NewRollback(c.config)
	rollback.Timeout, rollback.WaitStrategy = t.timeout(), helmkube.StatusWatcherStrategy
	rollback.ServerSideApply, rollback.ForceConflicts = strconv.FormatBool(t.serverSide()), t.settings.ForceConflicts
	if s.Retried {
		rollback.Version = t.rollbackTo
	} else if last := c.last(); last != nil {
		t.rollbackTo = last.Version - 1
	}
	return rollback.Run(t.name)
}
