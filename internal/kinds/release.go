package kinds

import (
	"fmt"
	"regexp"
	"strconv"
)

// Release is a minor version of Kubernetes 1.
type Release int

// The releases that are modelled. The newest is that of the real server in the tests.
const (
	Oldest Release = 16
	Newest Release = 34
)

func (r Release) String() string { return "1." + strconv.Itoa(int(r)) }

// Modelled reports whether a cluster can run the release.
func (r Release) Modelled() bool { return r >= Oldest && r <= Newest }

var versionPattern = regexp.MustCompile(`^v?1\.(\d{1,3})(\.\d{1,4}([-+][-+.\w]*)?)?$`)

// Version is a version of Kubernetes.
type Version struct {
	Release Release
	// Full is as the server reports it, such as v1.31.4-eks-2d5f260.
	Full string
}

// ParseVersion reads a version with or without its v and its patch level.
func ParseVersion(text string) (Version, error) {
	parts := versionPattern.FindStringSubmatch(text)
	if parts == nil {
		return Version{}, fmt.Errorf("%q is no version of Kubernetes; write one such as %s or v%[2]s.3", text, Newest)
	}
	minor, _ := strconv.Atoi(parts[1]) // it is a few digits
	release, patch := Release(minor), parts[2]
	if patch == "" {
		patch = ".0"
	}
	return Version{release, "v" + release.String() + patch}, nil
}

// ParseModelled is [ParseVersion] for a version that a cluster is to run. Empty means the newest.
func ParseModelled(text string) (Version, error) {
	if text == "" {
		text = Newest.String()
	}
	version, err := ParseVersion(text)
	if err == nil && !version.Release.Modelled() {
		err = fmt.Errorf("upsim models Kubernetes %s to %s, not %s", Oldest, Newest, version.Release)
	}
	return version, err
}
