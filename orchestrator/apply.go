package orchestrator

import (
	"context"
	"errors"
	"fmt"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/filter"
	"github.com/upsim/upsim/orchestrator/internal/merge"
	"github.com/upsim/upsim/orchestrator/payload"
)

// Apply makes one pass over a release in load order, with no gates, deletes,
// status or waiting, and reports whether it changed anything. Called until it
// does not, it leaves the objects of a fresh install.
//
// If the cluster has a ClusterVersion, that owns the objects, and its overrides
// and capabilities count. A manifest that fails does not stop the others, and the
// error names each. Of the options only Seams is used, and no Watcher is needed.
func Apply(cluster Cluster, release *payload.Release, options Options) (changed bool, err error) {
	options = options.withDefaults()
	version := versionRecord{client: cluster.Dynamic.Resource(api.ClusterVersions)}
	if err := version.refresh(); err != nil {
		return false, fmt.Errorf("reading the ClusterVersion: %w", err)
	}
	settings, err := readSettings(cluster.Dynamic)
	if err != nil {
		return false, fmt.Errorf("reading the Proxy and FeatureGate: %w", err)
	}
	cv := version.cv
	if cv == nil {
		cv = &api.ClusterVersion{}
	}
	cv.Status.Capabilities = filter.Adopt(cv.Status.Capabilities, nil, release)
	goal := newGoal(cv, release, settings)
	mergeOptions := merge.Options{Owner: goal.ownerReference(), Proxy: settings.proxy, Seams: options.Seams.Merge}

	var errs []error
	for _, m := range release.Manifests {
		if !goal.filter.Includes(m) || goal.filter.Overridden(m.Key, options.Seams.Sync.OverrideMatches) {
			continue
		}
		wrote, err := applyOnce(cluster, m, mergeOptions)
		changed = changed || wrote
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %s: %w", m.File, m.Key, err))
		}
	}
	return changed, errors.Join(errs...)
}

func applyOnce(cluster Cluster, m *payload.Manifest, options merge.Options) (changed bool, err error) {
	if deleted, err := deletes(m); deleted || err != nil {
		return false, err
	}
	if isOperator(m.Key) {
		if created, err := preCreate(cluster, m, options.Owner, func(string) {}); created || err != nil {
			return created, err
		}
	}
	result, err := merge.Apply(context.Background(), cluster.clients(), m, options)
	return result.Changed, err
}
