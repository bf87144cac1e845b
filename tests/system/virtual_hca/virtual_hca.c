// SPDX-License-Identifier: GPL-2.0-only OR Apache-2.0
// A one-port InfiniBand adapter for a virtual machine. It carries only MADs (QP0 and QP1), which it
// exchanges with a program through /dev/virtual_hca. The adapter exists while that file is open, so
// everything above it is the real kernel: ib_core's MAD layer, ib_umad, sysfs and udev.
#include "virtual_hca.h"

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/version.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#define MOST_RECEIVES 8192
#define LOCAL_REPLY_TIMEOUT (2 * HZ)

static unsigned long long node_guid, port_guid;
static unsigned lid = 1, sm_lid = 1;
static bool registered;  // So udev has been told.
module_param(registered, bool, 0444);
static char vpd[64];
module_param_string(vpd, vpd, sizeof vpd, 0644);
module_param(node_guid, ullong, 0644);
module_param(port_guid, ullong, 0644);
module_param(lid, uint, 0644);
module_param(sm_lid, uint, 0644);

struct hca {
  struct ib_device ib;
};
struct pd {
  struct ib_pd ib;
};
struct ah {
  struct ib_ah ib;
  u16 lid;
  u8 sl;
};
struct cq {
  struct ib_cq ib;
  struct list_head done;
  bool armed;
};
struct qp {
  struct ib_qp ib;
  struct {
    struct ib_cqe* cqe;
    u64 address;
  } receives[MOST_RECEIVES];
  unsigned posted, filled;
};
struct completion_entry {
  struct list_head link;
  struct ib_wc wc;
};
struct queued_frame {
  struct list_head link;
  struct virtual_hca_frame frame;
};

static DEFINE_SPINLOCK(lock);  // Of everything below, and of every cq and qp.
static struct hca* hca;
static struct qp* qps[2];
static bool attached;
static LIST_HEAD(outbound);
static DECLARE_WAIT_QUEUE_HEAD(outbound_wait);

// Requests to the adapter's own agents are synchronous, so they go one at a time.
static DEFINE_MUTEX(local_turn);
static DECLARE_COMPLETION(local_answered);
static struct virtual_hca_frame local_reply;
static u32 local_ticket;

static int transmit(const struct virtual_hca_frame* frame) {
  struct queued_frame* queued = kmalloc(sizeof *queued, GFP_ATOMIC);
  unsigned long flags;
  if (!queued) return -ENOMEM;
  queued->frame = *frame;
  spin_lock_irqsave(&lock, flags);
  list_add_tail(&queued->link, &outbound);
  spin_unlock_irqrestore(&lock, flags);
  wake_up(&outbound_wait);
  return 0;
}

static void complete_work(struct ib_cq* ib, const struct ib_wc* wc) {
  struct cq* cq = container_of(ib, struct cq, ib);
  struct completion_entry* entry = kmalloc(sizeof *entry, GFP_ATOMIC);
  unsigned long flags;
  bool armed;
  if (!entry) return;
  entry->wc = *wc;
  spin_lock_irqsave(&lock, flags);
  list_add_tail(&entry->link, &cq->done);
  armed = xchg(&cq->armed, false);
  spin_unlock_irqrestore(&lock, flags);
  if (armed) ib->comp_handler(ib, ib->cq_context);
}

static int poll_cq(struct ib_cq* ib, int most, struct ib_wc* wc) {
  struct cq* cq = container_of(ib, struct cq, ib);
  unsigned long flags;
  int count = 0;
  spin_lock_irqsave(&lock, flags);
  while (count < most && !list_empty(&cq->done)) {
    struct completion_entry* entry = list_first_entry(&cq->done, struct completion_entry, link);
    wc[count++] = entry->wc;
    list_del(&entry->link);
    kfree(entry);
  }
  spin_unlock_irqrestore(&lock, flags);
  return count;
}

static int req_notify_cq(struct ib_cq* ib, enum ib_cq_notify_flags how) {
  struct cq* cq = container_of(ib, struct cq, ib);
  unsigned long flags;
  bool missed;
  spin_lock_irqsave(&lock, flags);
  cq->armed = true;
  missed = (how & IB_CQ_REPORT_MISSED_EVENTS) && !list_empty(&cq->done);
  spin_unlock_irqrestore(&lock, flags);
  return missed;
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
typedef struct ib_udata cq_user_data;
#else
typedef struct uverbs_attr_bundle cq_user_data;
#endif

static int create_cq(struct ib_cq* ib, const struct ib_cq_init_attr* attr, cq_user_data* udata) {
  INIT_LIST_HEAD(&container_of(ib, struct cq, ib)->done);
  return 0;
}

static int destroy_cq(struct ib_cq* ib, struct ib_udata* udata) {
  struct ib_wc unread;
  while (poll_cq(ib, 1, &unread)) continue;
  return 0;
}

static int create_qp(struct ib_qp* ib, struct ib_qp_init_attr* attr, struct ib_udata* udata) {
  if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI) return -EOPNOTSUPP;
  ib->qp_num = attr->qp_type == IB_QPT_GSI;
  qps[ib->qp_num] = container_of(ib, struct qp, ib);
  return 0;
}

static int destroy_qp(struct ib_qp* ib, struct ib_udata* udata) {
  unsigned long flags;
  spin_lock_irqsave(&lock, flags);
  qps[ib->qp_num] = NULL;
  spin_unlock_irqrestore(&lock, flags);
  return 0;
}

// With no DMA device, the addresses in work requests are the kernel's own.
static int post_send(struct ib_qp* ib, const struct ib_send_wr* wr, const struct ib_send_wr** bad) {
  for (; wr; wr = wr->next) {
    const struct ah* ah = container_of(ud_wr(wr)->ah, struct ah, ib);
    struct virtual_hca_frame frame = {
        .lid = ah->lid, .service_level = ah->sl, .queue_pair = ib->qp_num};
    const struct ib_wc wc = {.wr_cqe = wr->wr_cqe, .opcode = IB_WC_SEND, .qp = ib};
    size_t at = 0;
    int part;
    for (part = 0; part < wr->num_sge; ++part) {
      const size_t length = min_t(size_t, wr->sg_list[part].length, sizeof frame.mad - at);
      memcpy(frame.mad + at, (void*)wr->sg_list[part].addr, length);
      at += length;
    }
    // A real peer drops a MAD that is sent to the wrong queue pair.
    if (ud_wr(wr)->remote_qpn == ib->qp_num) transmit(&frame);
    complete_work(ib->send_cq, &wc);
  }
  return 0;
}

static int post_recv(struct ib_qp* ib, const struct ib_recv_wr* wr, const struct ib_recv_wr** bad) {
  struct qp* qp = container_of(ib, struct qp, ib);
  unsigned long flags;
  spin_lock_irqsave(&lock, flags);
  for (; wr; wr = wr->next, ++qp->posted) {
    qp->receives[qp->posted % MOST_RECEIVES].cqe = wr->wr_cqe;
    qp->receives[qp->posted % MOST_RECEIVES].address = wr->sg_list[0].addr;
  }
  spin_unlock_irqrestore(&lock, flags);
  return 0;
}

static void receive(const struct virtual_hca_frame* frame) {
  struct ib_wc wc = {.opcode = IB_WC_RECV,
                     .byte_len = sizeof(struct ib_grh) + sizeof frame->mad,
                     .slid = frame->lid,
                     .src_qp = frame->queue_pair,
                     .port_num = 1};
  unsigned long flags;
  struct qp* qp;
  spin_lock_irqsave(&lock, flags);
  qp = qps[frame->queue_pair != 0];
  if (qp && qp->filled != qp->posted) {
    const unsigned slot = qp->filled++ % MOST_RECEIVES;
    memcpy((u8*)qp->receives[slot].address + sizeof(struct ib_grh), frame->mad, sizeof frame->mad);
    wc.wr_cqe = qp->receives[slot].cqe;
    wc.qp = &qp->ib;
  }
  spin_unlock_irqrestore(&lock, flags);
  if (wc.qp) complete_work(wc.qp->recv_cq, &wc);
}

static int process_mad(struct ib_device* device, int flags, u32 port, const struct ib_wc* wc,
                       const struct ib_grh* grh, const struct ib_mad* in, struct ib_mad* out,
                       size_t* out_size, u16* out_pkey_index) {
  const u8 mad_class = in->mad_hdr.mgmt_class;
  struct virtual_hca_frame frame = {
      .lid = mad_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE ? 0xffff : lid,
      .queue_pair = mad_class == IB_MGMT_CLASS_PERF_MGMT};
  int result = IB_MAD_RESULT_FAILURE;
  if (in->mad_hdr.method & IB_MGMT_METHOD_RESP) return IB_MAD_RESULT_SUCCESS;
  if (!READ_ONCE(attached)) return result;
  memcpy(frame.mad, in, sizeof frame.mad);
  mutex_lock(&local_turn);
  reinit_completion(&local_answered);
  frame.ticket = ++local_ticket;
  if (!transmit(&frame) && wait_for_completion_timeout(&local_answered, LOCAL_REPLY_TIMEOUT)) {
    memcpy(out, local_reply.mad, sizeof local_reply.mad);
    result = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
  }
  mutex_unlock(&local_turn);
  return result;
}

static int query_device(struct ib_device* device, struct ib_device_attr* attr,
                        struct ib_udata* udata) {
  *attr = (struct ib_device_attr){
      .sys_image_guid = device->node_guid, .max_pkeys = 1, .kernel_cap_flags = IBK_LOCAL_DMA_LKEY};
  return 0;
}

static int query_port(struct ib_device* device, u32 port, struct ib_port_attr* attr) {
  *attr = (struct ib_port_attr){.state = IB_PORT_ACTIVE,
                                .phys_state = IB_PORT_PHYS_STATE_LINK_UP,
                                .lid = lid,
                                .sm_lid = sm_lid,
                                .gid_tbl_len = 1,
                                .pkey_tbl_len = 2,
                                .active_width = IB_WIDTH_4X,
                                .active_speed = IB_SPEED_HDR,
                                .max_mtu = IB_MTU_4096,
                                .active_mtu = IB_MTU_4096,
                                .subnet_prefix = 0xfe80000000000000ULL};
  return 0;
}

static int get_port_immutable(struct ib_device* device, u32 port, struct ib_port_immutable* fixed) {
  *fixed = (struct ib_port_immutable){.pkey_tbl_len = 2,
                                      .gid_tbl_len = 1,
                                      .core_cap_flags = RDMA_CORE_PORT_IBA_IB,
                                      .max_mad_size = IB_MGMT_MAD_SIZE};
  return 0;
}

static int query_pkey(struct ib_device* device, u32 port, u16 index, u16* pkey) {
  *pkey = index == 0 ? IB_DEFAULT_PKEY_FULL : 0;
  return 0;
}

static int query_gid(struct ib_device* device, u32 port, int index, union ib_gid* gid) {
  gid->global.subnet_prefix = cpu_to_be64(0xfe80000000000000ULL);
  gid->global.interface_id = cpu_to_be64(port_guid);
  return 0;
}

static int create_ah(struct ib_ah* ib, struct rdma_ah_init_attr* attr, struct ib_udata* udata) {
  struct ah* ah = container_of(ib, struct ah, ib);
  ah->lid = rdma_ah_get_dlid(attr->ah_attr);
  ah->sl = rdma_ah_get_sl(attr->ah_attr);
  return 0;
}

// The MAD layer drops a reply that comes from another LID than its request went to.
static int query_ah(struct ib_ah* ib, struct rdma_ah_attr* attr) {
  *attr = (struct rdma_ah_attr){.type = ib->type, .port_num = 1};
  rdma_ah_set_dlid(attr, container_of(ib, struct ah, ib)->lid);
  return 0;
}

static int destroy_ah(struct ib_ah* ah, u32 flags) { return 0; }
static int accept_pd(struct ib_pd* pd, struct ib_udata* udata) { return 0; }
static int modify_qp(struct ib_qp* qp, struct ib_qp_attr* attr, int mask, struct ib_udata* udata) {
  return 0;
}
static int dereg_mr(struct ib_mr* mr, struct ib_udata* udata) { return 0; }
static struct ib_mr* get_dma_mr(struct ib_pd* pd, int access) { return ERR_PTR(-EOPNOTSUPP); }
static struct ib_mr* reg_user_mr(struct ib_pd* pd, u64 start, u64 length, u64 iova, int access,
                                 struct ib_udata* udata) {
  return ERR_PTR(-EOPNOTSUPP);
}

static const struct ib_device_ops operations = {
    .owner = THIS_MODULE,
    .driver_id = RDMA_DRIVER_UNKNOWN,
    .query_device = query_device,
    .query_port = query_port,
    .get_port_immutable = get_port_immutable,
    .query_pkey = query_pkey,
    .query_gid = query_gid,
    .alloc_pd = accept_pd,
    .dealloc_pd = accept_pd,
    .create_ah = create_ah,
    .query_ah = query_ah,
    .destroy_ah = destroy_ah,
    .create_cq = create_cq,
    .destroy_cq = destroy_cq,
    .poll_cq = poll_cq,
    .req_notify_cq = req_notify_cq,
    .create_qp = create_qp,
    .modify_qp = modify_qp,
    .destroy_qp = destroy_qp,
    .post_send = post_send,
    .post_recv = post_recv,
    .process_mad = process_mad,
    .get_dma_mr = get_dma_mr,
    .reg_user_mr = reg_user_mr,
    .dereg_mr = dereg_mr,
    INIT_RDMA_OBJ_SIZE(ib_pd, pd, ib),
    INIT_RDMA_OBJ_SIZE(ib_ah, ah, ib),
    INIT_RDMA_OBJ_SIZE(ib_cq, cq, ib),
    INIT_RDMA_OBJ_SIZE(ib_qp, qp, ib),
};

// As with a PCI function, the adapter's parent has product data that only root may read.
static ssize_t vpd_show(struct device* device, struct device_attribute* attribute, char* page) {
  return sysfs_emit(page, "%s", vpd);
}
static DEVICE_ATTR_ADMIN_RO(vpd);
static struct attribute* parent_attrs[] = {&dev_attr_vpd.attr, NULL};
ATTRIBUTE_GROUPS(parent);
static struct miscdevice wire;

// Registration asks the adapter's performance agent, so it must not run inside open().
static void plug_in(struct work_struct* work) {
  hca = ib_alloc_device(hca, ib);
  if (!hca) return;
  hca->ib.dev.parent = wire.this_device;
  hca->ib.node_type = RDMA_NODE_IB_CA;
  hca->ib.node_guid = cpu_to_be64(node_guid);
  hca->ib.phys_port_cnt = hca->ib.num_comp_vectors = 1;
  strscpy(hca->ib.node_desc, "virtual adapter", sizeof hca->ib.node_desc);
  ib_set_device_ops(&hca->ib, &operations);
  if (ib_register_device(&hca->ib, "virtual%d", NULL)) ib_dealloc_device(&xchg(&hca, NULL)->ib);
  registered = hca != NULL;
}
static DECLARE_WORK(plugging_in, plug_in);

static int wire_open(struct inode* inode, struct file* file) {
  if (xchg(&attached, true)) return -EBUSY;
  schedule_work(&plugging_in);
  return 0;
}

static int wire_release(struct inode* inode, struct file* file) {
  struct queued_frame *queued, *next;
  flush_work(&plugging_in);
  registered = false;
  if (hca) {
    ib_unregister_device(&hca->ib);
    ib_dealloc_device(&xchg(&hca, NULL)->ib);
  }
  list_for_each_entry_safe(queued, next, &outbound, link) kfree(queued);
  INIT_LIST_HEAD(&outbound);
  WRITE_ONCE(attached, false);
  return 0;
}

static ssize_t wire_read(struct file* file, char __user* to, size_t size, loff_t* offset) {
  struct queued_frame* queued;
  ssize_t result = sizeof queued->frame;
  if (size != sizeof queued->frame) return -EINVAL;
  if (wait_event_interruptible(outbound_wait, !list_empty(&outbound))) return -ERESTARTSYS;
  spin_lock_irq(&lock);
  queued = list_first_entry(&outbound, struct queued_frame, link);
  list_del(&queued->link);
  spin_unlock_irq(&lock);
  if (copy_to_user(to, &queued->frame, size)) result = -EFAULT;
  kfree(queued);
  return result;
}

static ssize_t wire_write(struct file* file, const char __user* from, size_t size, loff_t* offset) {
  struct virtual_hca_frame frame;
  if (size != sizeof frame) return -EINVAL;
  if (copy_from_user(&frame, from, size)) return -EFAULT;
  if (frame.ticket == 0) {
    receive(&frame);
  } else if (frame.ticket == READ_ONCE(local_ticket)) {
    local_reply = frame;
    complete(&local_answered);
  }
  return size;
}

static const struct file_operations wire_operations = {.owner = THIS_MODULE,
                                                       .open = wire_open,
                                                       .release = wire_release,
                                                       .read = wire_read,
                                                       .write = wire_write};
static struct miscdevice wire = {.minor = MISC_DYNAMIC_MINOR,
                                 .name = "virtual_hca",
                                 .fops = &wire_operations,
                                 .groups = parent_groups};
module_misc_device(wire);
MODULE_LICENSE("GPL");
