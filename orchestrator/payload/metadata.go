package payload

import (
	"encoding/json"
	"path"

	"github.com/blang/semver/v4"
)

const metadataKind = "cincinnati-metadata-v0"

func (t tree) readJSON(name string, into any) error {
	text, err := t.readText(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return t.errorf(name, "broken JSON: %v; extract the release again", err)
	}
	return nil
}

func (t tree) readVersion(folder string) (string, error) {
	name := path.Join(folder, metadataFile)
	var metadata struct{ Kind, Version string }
	if err := t.readJSON(name, &metadata); err != nil {
		return "", err
	}
	if metadata.Kind != metadataKind {
		return "", t.errorf(name, "the kind is %q and must be %s", metadata.Kind, metadataKind)
	}
	if _, err := semver.Parse(metadata.Version); err != nil {
		return "", t.errorf(name, "the version %q is not a semantic version; write one such as 4.20.0", metadata.Version)
	}
	return metadata.Version, nil
}

// readImages returns the pull spec of each tag. A flat folder may have none.
func (t tree) readImages(folder, version string) (map[string]string, error) {
	name, images := path.Join(folder, referencesFile), map[string]string{}
	if !t.has(name) {
		return images, nil
	}
	var stream struct {
		Metadata struct{ Name string }
		Spec     struct {
			Tags []struct {
				Name string
				From struct{ Kind, Name string }
			}
		}
	}
	if err := t.readJSON(name, &stream); err != nil {
		return nil, err
	}
	if stream.Metadata.Name != version {
		return nil, t.errorf(name, "is for version %q, but %s says %q; make the two agree", stream.Metadata.Name, metadataFile, version)
	}
	for _, tag := range stream.Spec.Tags {
		if tag.From.Kind == "DockerImage" {
			images[tag.Name] = tag.From.Name
		}
	}
	return images, nil
}
