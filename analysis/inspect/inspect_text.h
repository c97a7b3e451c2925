// What `inspect` found, as lines and as JSON.
#pragma once

#include <string>
#include <vector>

#include "analysis/inspect/inspect.h"

namespace clrepro {

/// "global const float *from"; without source, "argument 0".
std::string declaration_of(const Inspected& shown);
/// What it was set to: "0.25", "{1, 2}", "mem7, 768 x float".
std::string value_of(const Inspected& shown);
/// Of the number with this index: "[12]", or in an image "(3, 0).x".
std::string place_text(const Inspected& shown, std::uint64_t index);
/// Of the pixel with the number of this index: "x", "y" and, if it has one, "z". Empty unless it is an image.
Json pixel_fields(const Inspected& shown, std::uint64_t index);
/// Of its memory: "min 0, max 1, 2 NaNs, 0 infinities (the first at element 7)".
std::string statistics_text(const Inspected& shown, std::string_view bytes);
/// "changed 12 of 768 numbers, within bytes 1,444 to 1,703"; empty unless both sides were seen.
std::string changes_text(const Inspected& shown);
/// The first few of those, as in "[361] 0 -> 2".
std::vector<std::string> first_changes(const Inspected& shown);

/// Lines, each with its end.
std::string inspection_text(const Inspection& inspection);

/// A number of JSON's, or for one that is not finite a string: "nan", "inf", "-inf".
Json number_json(std::string_view bytes, std::uint64_t index, ElementType type);
void to_json(Json& json, const Inspection& inspection);

}  // namespace clrepro
