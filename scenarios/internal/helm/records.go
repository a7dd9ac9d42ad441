package helm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/applied"
)

// records keeps Helm's history. It is read from memory, and written to Secrets
// when a revision is made or ends, so that faults, quotas and the limit of size
// apply. Helm would write before each hook too, which costs a compression each time.
type records struct {
	*driver.Memory
	command *command
	secrets *driver.Secrets
}

func newRecords(c *command, secrets coreclient.SecretInterface) *records {
	r := &records{Memory: c.history, command: c, secrets: driver.NewSecrets(undated{secrets})}
	r.SetLogger(slog.DiscardHandler)
	r.secrets.SetLogger(slog.DiscardHandler)
	r.SetNamespace(c.namespace)
	return r
}

func (r *records) Create(key string, revision release.Releaser) error {
	c, made := r.command, revision.(*releasev1.Release)
	c.reachedCluster = true
	if c.version == "" {
		c.version = c.versions[c.rollbackTo]
	}
	c.versions[made.Version] = c.version
	manifests := slices.Concat(parse("manifest", made.Manifest, false), c.definitions())
	for _, hook := range made.Hooks {
		manifests = append(manifests, parse(hook.Path, hook.Manifest, true)...)
	}
	if err := c.session.Takes(c.version, c.namespace, manifests); err != nil {
		return err
	}
	err := r.secrets.Create(key, undate(made))
	if errors.Is(err, driver.ErrReleaseExists) { // the reply to an earlier try was lost
		err = r.secrets.Update(key, undate(made))
	}
	if err != nil {
		return err
	}
	return r.Memory.Create(key, snapshotOf(made))
}

func (r *records) Update(key string, revision release.Releaser) error {
	changed := revision.(*releasev1.Release)
	if r.command.stored[key] == changed.Info.Status || changed.Info.Status.IsPending() {
		return nil
	}
	// A revision that was pieced together from a dump has no Secret.
	if err := r.secrets.Update(key, undate(changed)); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	r.command.stored[key] = changed.Info.Status
	return r.Memory.Update(key, snapshotOf(changed))
}

// snapshotOf keeps a command that is killed from changing the history through a revision that it still holds.
func snapshotOf(revision *releasev1.Release) *releasev1.Release {
	copied := *revision
	copied.Info = new(*revision.Info)
	return &copied
}

// undate returns a revision without what Helm took from the wall clock.
func undate(revision *releasev1.Release) *releasev1.Release {
	copied := snapshotOf(revision)
	copied.Info.FirstDeployed, copied.Info.LastDeployed, copied.Hooks = time.Time{}, time.Time{}, nil
	for _, hook := range revision.Hooks {
		plain := *hook
		plain.LastRun = releasev1.HookExecution{}
		copied.Hooks = append(copied.Hooks, &plain)
	}
	return copied
}

// undated takes the labels with dates off Helm's Secrets.
type undated struct{ coreclient.SecretInterface }

func (u undated) Create(ctx context.Context, secret *corev1.Secret, options metav1.CreateOptions) (*corev1.Secret, error) {
	delete(secret.Labels, "createdAt")
	return u.SecretInterface.Create(ctx, secret, options)
}

func (u undated) Update(ctx context.Context, secret *corev1.Secret, options metav1.UpdateOptions) (*corev1.Secret, error) {
	delete(secret.Labels, "modifiedAt")
	return u.SecretInterface.Update(ctx, secret, options)
}

// last returns the newest revision, or nil.
func (c *command) last() *releasev1.Release {
	last, _ := c.config.Releases.Last(c.name) // its only error is that there is none
	revision, _ := last.(*releasev1.Release)
	return revision
}

// clearPending marks an interrupted revision as failed, as a person does before trying again.
func (c *command) clearPending() error {
	last := c.last()
	if last == nil || !last.Info.Status.IsPending() {
		return nil
	}
	last = snapshotOf(last)
	last.Info.Status = common.StatusFailed
	return c.config.Releases.Update(last)
}

// parse reads what Helm has rendered. What cannot be read is Helm's to refuse.
func parse(source, text string, hook bool) (manifests []applied.Manifest) {
	documents := releaseutil.SplitManifests(text)
	for i := range len(documents) {
		document := documents[fmt.Sprintf("manifest-%d", i)]
		first, _, _ := strings.Cut(document, "\n")
		if template, named := strings.CutPrefix(first, "# Source: "); named {
			source = wrappedName.ReplaceAllString(template, "")
		}
		objects, _, _ := manifest.ParseAsWritten(source, []byte(document))
		for _, each := range objects {
			manifests = append(manifests, applied.Manifest{Source: source, Object: each.Object, Hook: hook})
		}
	}
	return manifests
}
