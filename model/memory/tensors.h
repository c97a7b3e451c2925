// What the tensors of a launch say about its memory.
#pragma once

#include "format/api/tensor.h"
#include "format/call.h"
#include "source/parameters.h"

namespace clrepro {

/// A tensor whose sizes do not fit its bytes comes without a type and a shape.
std::vector<Tensor> tensors_of(const Call& launch);

/// Unknown for a block without a type, such as a library's workspace.
ElementType element_of(const Tensor& tensor);
/// "int64, 4 x 512", or "4,096 bytes of no known type".
std::string describe(const Tensor& tensor);
/// Of the element that lies so many elements behind its beginning: "[2, 509]".
std::string index_text(const Tensor& tensor, std::uint64_t element);
/// A framework makes the product of a batch and a matrix as one matrix. This gives that the batch's leading
/// dimensions, where one of the launch's other tensors shows them.
Tensor with_batch_dimensions(Tensor product, const Call& launch);
/// The tensor's bytes with its last dimension running fastest, given them as they lie in memory. Nothing if
/// elements share their memory.
std::optional<std::string> in_row_order(const Tensor& tensor, std::string_view bytes);

}  // namespace clrepro
