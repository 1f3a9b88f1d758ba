#include "ur/memory/peer.h"

#include "ur/info.h"
#include "ur/result.h"

bool zest_device_reaches(const zest_device *device, const zest_device *owner) {
    ze_bool_t reaches = device == owner;
    if (!reaches && device->platform == owner->platform &&
        zeDeviceCanAccessPeer(device->ze, owner->ze, &reaches))
        return false;
    return reaches;
}

/* Level Zero has no switch: device memory is resident on every peer in its context (chunk.c). */
ur_result_t urUsmP2PEnablePeerAccessExp(ur_device_handle_t device, ur_device_handle_t peer) {
    return zest_device_reaches(device, peer)
               ? UR_RESULT_SUCCESS
               : zest_fail(UR_RESULT_ERROR_INVALID_OPERATION, "%s cannot access the memory of %s",
                           device->properties.name, peer->properties.name);
}

ur_result_t urUsmP2PDisablePeerAccessExp(ur_device_handle_t device, ur_device_handle_t peer) {
    return urUsmP2PEnablePeerAccessExp(device, peer);
}

ur_result_t urUsmP2PPeerAccessGetInfoExp(ur_device_handle_t device, ur_device_handle_t peer,
                                         ur_exp_peer_info_t name, size_t size, void *value,
                                         size_t *out_size) {
    zest_query query = {size, value, out_size};
    bool reaches = zest_device_reaches(device, peer);
    ze_device_p2p_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES};
    switch (name) {
    case UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT: return ZEST_ANSWER(query, int, reaches);
    case UR_EXP_PEER_INFO_UR_PEER_ATOMICS_SUPPORT:
        if (reaches) ZEST_TRY(ZEST_ZE(zeDeviceGetP2PProperties, device->ze, peer->ze, &properties));
        return ZEST_ANSWER(query, int, !!(properties.flags & ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS));
    default: return zest_answer_unknown("peer", name);
    }
}
