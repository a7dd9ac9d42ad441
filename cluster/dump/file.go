package dump

import (
	"bytes"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

// file is what is known of one file of a dump before it is read.
type file struct {
	name string
	// certain is set if the file must hold objects, whatever it looks like.
	certain bool
	// namedForKind is set if it has a name such as pods.yaml or nodes/a.yaml.
	namedForKind bool
	// implied is the kind of objects that do not give theirs, as in older support bundles.
	implied schema.GroupVersionKind
	// collector is the tool whose layout the file's path shows, and podsOf the
	// namespace whose pods that tool lists in it.
	collector collector
	podsOf    string
	// readRecord is set on a file that has no objects, but says how the dump was taken.
	readRecord func(text []byte) record
}

// role is what a file's name says of it.
type role int

const (
	skippedFile role = iota
	archiveFile
	manifestFile
	// unknownFile may hold anything, as pods.txt may.
	unknownFile
)

var (
	archiveName  = regexp.MustCompile(`\.(zip|tar|tgz|tar\.(gz|xz|bz2|zst))$`)
	manifestName = regexp.MustCompile(`\.(ya?ml|json)(\.gz)?$`)
	skippedName  = regexp.MustCompile(`(^logs\.txt|\.log(\..*)?|\.(gz|html|md|bak|orig|swp)|~)$`)
)

func roleOf(name string) role {
	base := strings.ToLower(path.Base(filepath.ToSlash(name)))
	switch {
	case strings.HasPrefix(base, "._"):
		return skippedFile
	case archiveName.MatchString(base):
		return archiveFile
	case manifestName.MatchString(base):
		return manifestFile
	case skippedName.MatchString(base):
		return skippedFile
	}
	return unknownFile
}

func isClutter(folder string) bool { return folder == ".git" || folder == "__MACOSX" }

// kindsByFileName has the names that collectors give to files of the kinds that matter most.
var kindsByFileName = map[string]schema.GroupKind{
	"namespaces": kube.Namespaces.GroupKind, "nodes": kube.Nodes.GroupKind, "pods": kube.Pods.GroupKind, "services": kube.Services.GroupKind,
	"deployments": kube.Deployments.GroupKind, "replicasets": kube.ReplicaSets.GroupKind, "statefulsets": kube.StatefulSets.GroupKind,
	"daemonsets": kube.DaemonSets.GroupKind, "jobs": kube.Jobs.GroupKind, "cronjobs": kube.CronJobs.GroupKind,
	"poddisruptionbudgets": kube.Budgets.GroupKind, "pod-disruption-budgets": kube.Budgets.GroupKind,
	"persistentvolumeclaims": kube.Claims.GroupKind, "pvcs": kube.Claims.GroupKind,
	"persistentvolumes": kube.Volumes.GroupKind, "pvs": kube.Volumes.GroupKind,
	"storageclasses": kube.StorageClasses.GroupKind, "storage-classes": kube.StorageClasses.GroupKind,
}

// describeFile knows a kind's files as KIND.yaml, KIND/NAME.yaml and KIND/NAME/NAME.yaml.
func describeFile(name string) *file {
	described := &file{name: name}
	if roleOf(name) != manifestFile {
		return described
	}
	parts := strings.Split(manifestName.ReplaceAllString(strings.ToLower(filepath.ToSlash(name)), ""), "/")
	if described.describeInBundle(parts) {
		return described
	}
	described.describeInMustGather(parts)
	inMustGather := slices.Contains(parts, "cluster-scoped-resources") || slices.Contains(parts, "namespaces")
	parts = slices.Compact(parts)
	for _, part := range parts[max(0, len(parts)-2):] {
		_, named := kindsByFileName[part]
		described.namedForKind = described.namedForKind || named
	}
	described.certain = described.namedForKind && inMustGather && strings.HasSuffix(name, ".yaml")
	return described
}

var (
	opensAsManifest = regexp.MustCompile(`^(?:\s*(?:#.*|---.*)\n)*[\s{\[-]*["']?(?:apiVersion|kind|items)["']?\s*:`)
	// A file that was cut within its first few bytes.
	stump        = regexp.MustCompile(`^\s*(?:---\s*)?(?:\{\s*"?|\{?\s*"?(?:ap?|api\w*|kind)"?\s*)$`)
	manifestKeys = regexp.MustCompile(`(?:^|[\s{,"'])(apiVersion|kind|metadata|items)["']?\s*:`)
)

// worthReading tells a manifest, whole or broken, from a file that is plainly
// something else.
func (f *file) worthReading(head []byte) (bool, error) {
	empty := len(head) < headSize && len(bytes.TrimSpace(bytes.Trim(head, "\x00-"))) == 0
	// A manifest in an encoding that is not read must get its error, and not be passed over.
	head = bytes.ToValidUTF8(bytes.ReplaceAll(head, []byte{0}, nil), nil)
	switch {
	case empty && (f.certain || f.namedForKind):
		return false, manifest.Errorf(f.name, 0, "the file is empty, so it has no objects; the command that wrote it may have failed")
	case f.certain:
		return true, nil
	case f.namedForKind && !bytes.ContainsAny(head, "{[:"):
		// Other data may go by such a name, but bare words are a command's error.
		f.certain = true
		return true, nil
	case roleOf(f.name) != manifestFile:
		return opensAsManifest.Match(head[:min(len(head), 4096)]) && bytes.Contains(head, []byte("metadata")), nil
	case f.namedForKind, opensAsManifest.Match(head), stump.Match(head):
		return true, nil
	}
	keys := manifestKeys.FindAllSubmatch(head, 100)
	return slices.ContainsFunc(keys, func(key [][]byte) bool { return !bytes.Equal(key[1], keys[0][1]) }), nil
}
