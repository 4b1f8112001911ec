// The temperature at which a diverging mode orders.
//
// A mode v with the eigenvalue w < 0 has come there by a ladder of loops. Undoing that ladder
// leaves K = 1 / |w| + v+ Pi v, where Pi is the loop that the flow has summed. The mode orders
// where the bare bubble at the temperature T reaches K, which hardly depends on vstop.
#pragma once

#include <optional>

#include "server/orders/soft_modes.h"
#include "server/solver/unity/loops/loop_table.h"
#include "server/solver/unity/results/orders.h"

namespace frg::unity {

// `order` is a mode of `layout` at the flow's `stop`, and `loops` are that layout's. Nothing if the
// bubble stays below K down to `lowest`: the flow has then only passed a peak.
std::optional<orders::SoftMultiplet> Soften(const Parameters& parameters, const Layout& layout,
                                            const LoopTable& loops, const Order& order, double stop,
                                            double lowest);

}  // namespace frg::unity
