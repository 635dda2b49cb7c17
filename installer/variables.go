package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/opencontrail/cni/installer/internal/disk"
)

const variablePrefix = "OPENCONTRAIL"

// unknownVariables warns of each variable that looks like a setting, and that
// no command has. It quotes no value, since one may be a password.
func unknownVariables(model *kong.Application, environ []string) (warnings []string) {
	// Each spelling leads to the variable to suggest for it.
	spellings := map[string]string{variablePrefix + "_APISERVER_ADDRESS": variablePrefix + "_APISERVER"}
	_ = kong.Visit(model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok {
			for _, name := range flag.Envs {
				spellings[name] = name
			}
		}
		return next(nil)
	})
	for _, variable := range slices.Sorted(slices.Values(environ)) {
		name, _, _ := strings.Cut(variable, "=")
		upper := strings.ToUpper(string(disk.PlainText([]byte(name))))
		if !strings.HasPrefix(upper, variablePrefix+"_") || spellings[name] == name {
			continue
		}
		warning := fmt.Sprintf("%s is no setting, and is ignored", strings.Trim(strconv.QuoteToASCII(name), `"`))
		nearest := slices.MinFunc(slices.Sorted(maps.Keys(spellings)), func(a, b string) int { return distance(upper, a) - distance(upper, b) })
		if strings.HasPrefix(nearest, upper) || distance(upper, nearest) <= max(2, (len(upper)-len(variablePrefix))/3) {
			warning += "; did you mean " + spellings[nearest] + "?"
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// distance counts the bytes to add, drop or change to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
