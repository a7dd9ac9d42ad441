package helm

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"text/template"
	"time"

	"github.com/upsim/upsim/scenarios/internal/applied"
)

// manifestFunc gives a template of [wrap] its text, which so is never read as a template.
const manifestFunc = "upsimManifest"

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// certificate is what templates get of one. Nothing in a simulation reads it, so it only looks real.
type certificate struct{ Cert, Key string }

// templateFuncs replaces those whose results differ from run to run with ones that follow the seed.
func templateFuncs(s *applied.Session, manifests []string) template.FuncMap {
	var d dice
	var now time.Time
	// If the tool has been killed, nothing that it renders is used.
	_ = s.Do(func() {
		d.Rand, now = rand.New(rand.NewPCG(s.Kernel.Rand("helm/templates").Uint64(), 0)), s.Kernel.Now()
	})
	d.Rand = cmp.Or(d.Rand, rand.New(rand.NewPCG(0, 0)))
	funcs := template.FuncMap{
		"now": func() time.Time { return now },
		"ago": func(then time.Time) string { return now.Sub(then).Round(time.Second).String() },

		"randAlphaNum": d.text(letters + digits), "randAlpha": d.text(letters), "randNumeric": d.text(digits), "randAscii": d.text(letters + digits + "!#%+,-./:=?@^_~"),
		"randBytes": func(count int) string { return base64.StdEncoding.EncodeToString(d.bytes(count)) },
		"randInt":   func(least, limit int) int { return least + d.IntN(limit-least) },
		"uuidv4": func() string {
			return fmt.Sprintf("%x-%x-4%.3s-8%.3s-%x", d.bytes(4), d.bytes(2), d.text(digits)(3), d.text(digits)(3), d.bytes(6))
		},
		"shuffle": d.shuffle, "encryptAES": d.encrypt,
		"bcrypt":   d.hash,
		"htpasswd": func(user, password string) string { return user + ":" + d.hash(password) },

		"genPrivateKey":   func(string) string { return d.block("PRIVATE KEY") },
		"buildCustomCert": customCertificate,
		"keys":            sortedKeys, "values": sortedValues,
	}
	for _, name := range []string{"genCA", "genSelfSignedCert", "genSignedCert"} {
		funcs[name] = func(...any) certificate { return certificate{d.block("CERTIFICATE"), d.block("RSA PRIVATE KEY")} }
		funcs[name+"WithKey"] = func(arguments ...any) certificate {
			return certificate{d.block("CERTIFICATE"), fmt.Sprint(arguments[len(arguments)-1])}
		}
	}
	if manifests != nil {
		funcs[manifestFunc] = func(index int) string { return manifests[index] }
	}
	return funcs
}

type dice struct{ *rand.Rand }

func (d dice) text(alphabet string) func(count int) string {
	return func(count int) string {
		text := make([]byte, max(count, 0))
		for i := range text {
			text[i] = alphabet[d.IntN(len(alphabet))]
		}
		return string(text)
	}
}

func (d dice) bytes(count int) []byte {
	data := make([]byte, count)
	for i := range data {
		data[i] = byte(d.Uint32())
	}
	return data
}

func (d dice) shuffle(text string) string {
	runes := []rune(text)
	d.Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
	return string(runes)
}

func (d dice) hash(string) string { return "$2a$10$" + d.text(letters+digits)(53) }

func (d dice) block(kind string) string {
	const usualLength = 900
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: d.bytes(usualLength)}))
}

// encrypt gives what Helm's decryptAES can read.
func (d dice) encrypt(password, plain string) (string, error) {
	var key [32]byte
	copy(key[:], password)
	block, err := aes.NewCipher(key[:])
	if err != nil || plain == "" {
		return "", err
	}
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	text := slices.Concat(d.bytes(aes.BlockSize), []byte(plain), bytes.Repeat([]byte{byte(padding)}, padding))
	cipher.NewCBCEncrypter(block, text[:aes.BlockSize]).CryptBlocks(text[aes.BlockSize:], text[aes.BlockSize:])
	return base64.StdEncoding.EncodeToString(text), nil
}

func customCertificate(encodedCert, encodedKey string) (certificate, error) {
	cert, certErr := base64.StdEncoding.DecodeString(encodedCert)
	key, keyErr := base64.StdEncoding.DecodeString(encodedKey)
	return certificate{string(cert), string(key)}, errors.Join(certErr, keyErr)
}

func sortedKeys(dictionaries ...map[string]any) []string {
	keys := []string{}
	for _, dictionary := range dictionaries {
		keys = append(keys, slices.Sorted(maps.Keys(dictionary))...)
	}
	return keys
}

func sortedValues(dictionary map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dictionary) {
		values = append(values, dictionary[key])
	}
	return values
}
