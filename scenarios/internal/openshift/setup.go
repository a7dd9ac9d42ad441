package openshift

import (
	"cmp"
	"strings"
	"time"

	"github.com/upsim/upsim/scenarios/internal/invariants/rules"

	"github.com/blang/semver/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/sim"
)

// SetUp implements [update.Updater].
func (u *Updater) SetUp(nodes update.NodeStrategy) error {
	if err := u.setUpReleases(); err != nil {
		return err
	}
	if u.Scenario.Cluster.Nodes == format.LeaveNodes {
		nodes = nil
	}
	if in, checked := rulesFor(u.Env, OrchestratorActor); checked {
		u.judge = rules.Orchestrator(in, u.Input.Releases, u.Scenario.Cluster.OverridesWarnOnPatch, forecasts)
	}
	rollout := cmp.Or(u.Scenario.Cluster.Timings.OperatorRollout, defaultOperatorRollout)
	u.Operators = startOperators(u.Kernel, u.Cluster, u.Input.Releases, sim.Range(rollout), nodes)
	return nil
}

var defaultOperatorRollout = duration.Range{Min: 30 * time.Second, Max: 4 * time.Minute}

func (u *Updater) setUpReleases() error {
	if len(u.Input.Releases) == 0 {
		return nil
	}
	var partial []schema.GroupKind
	if snapshot := u.Input.Snapshot; snapshot != nil {
		partial = append(partial, kube.Namespaces.GroupKind)
		if !snapshot.Collected(kube.CRDs) {
			partial = append(partial, kube.CRDs)
		}
	}
	assumed, err := Assume(u.Cluster, u.Input.Releases, partial...)
	if err != nil {
		return err
	}
	var parts []string
	if len(assumed.Namespaces) > 0 {
		parts = append(parts, "namespaces "+strings.Join(assumed.Namespaces, ", "))
	}
	if len(assumed.Kinds) > 0 {
		parts = append(parts, "kinds "+strings.Join(assumed.Kinds, ", "))
	}
	if len(parts) > 0 {
		u.Warn(invariants.Assumed, versionSubject, "used by a release that does not define them, and assumed present: "+strings.Join(parts, "; "))
	}
	for _, release := range u.Input.Releases {
		for _, warning := range release.Warnings {
			u.Warn(invariants.BadInput, "Release/"+release.Version, warning)
		}
	}
	return createClusterVersion(u.Cluster)
}

func createClusterVersion(c *cluster.Cluster) error {
	if c.View().Get(api.ClusterVersionKind.GroupKind(), "", api.ClusterVersionName) != nil {
		return nil
	}
	version := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"clusterID": "00000000-0000-4000-8000-000000000000"}}}
	version.SetGroupVersionKind(api.ClusterVersionKind)
	version.SetName(api.ClusterVersionName)
	_, err := admin.Send(c, kube.Create, version, "")
	return err
}

// adoptCluster gives a cluster that never had a release a version to update from.
func (u *Updater) adoptCluster() error {
	version := *u.clusterVersion()
	if len(version.Status.History) > 0 {
		return nil
	}
	now := metav1.NewTime(u.Kernel.Now().Truncate(time.Second))
	version.Status.Desired = api.Release{Version: versionBefore(u.Input.Releases[0]), Image: "upsim.example/as-found"}
	version.Status.History = []api.UpdateHistory{{
		State: api.CompletedUpdate, StartedTime: now, CompletionTime: &now, Version: version.Status.Desired.Version, Image: version.Status.Desired.Image,
	}}
	object, err := convert.To(&version)
	if err == nil {
		_, err = admin.Send(u.Cluster, kube.UpdateStatus, object, "the cluster as it was found")
	}
	return err
}

type parsedVersion struct {
	stored *unstructured.Unstructured
	parsed *api.ClusterVersion
}

// in returns a cluster's ClusterVersion, or an empty one. It must not be changed.
func (v *parsedVersion) in(view kube.View) *api.ClusterVersion {
	stored, exists := view.Get(versionKind, "", api.ClusterVersionName).(*unstructured.Unstructured)
	if !exists {
		return &api.ClusterVersion{}
	}
	if v.stored != stored {
		// What a malformed object has of the right type is all there is to go by.
		v.parsed, _ = convert.From[api.ClusterVersion](stored)
		v.stored = stored
	}
	return v.parsed
}

func (u *Updater) clusterVersion() *api.ClusterVersion { return u.version.in(u.Cluster.View()) }

// versionBefore is a version from which a release is a patch update.
func versionBefore(release *payload.Release) string {
	first, _ := semver.Parse(release.Version)
	if first.Patch == 0 {
		return semver.Version{Major: first.Major, Minor: first.Minor, Pre: []semver.PRVersion{{IsNum: true}}}.String()
	}
	return semver.Version{Major: first.Major, Minor: first.Minor}.String()
}
