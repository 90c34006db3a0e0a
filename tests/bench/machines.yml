# What Slipway does for a machine, as a playbook. The image and the seeds are on the storage beforehand.
- hosts: all
  gather_facts: false
  module_defaults:
    community.general.proxmox_kvm: "{{ login }}"
    community.general.proxmox_disk: "{{ login }}"
  tasks:
    - name: Create the VM
      delegate_to: localhost
      community.general.proxmox_kvm:
        vmid: "{{ vmid }}"
        name: "{{ inventory_hostname }}"
        node: "{{ node }}"
        cores: 2
        memory: 4096
        cpu: x86-64-v2-AES
        agent: "1"
        boot: order=scsi0
        serial: {serial0: socket}
        net: {net0: "virtio={{ mac }},bridge=vmbr0"}
        scsi: {scsi0: "local-lvm:0,import-from={{ image }}"}
        ide: {ide2: "local:iso/{{ inventory_hostname }}.iso,media=cdrom"}
        timeout: 120
    - name: Grow its disk
      delegate_to: localhost
      community.general.proxmox_disk: {vmid: "{{ vmid }}", disk: scsi0, size: 20G, state: resized}
    - name: Start it
      delegate_to: localhost
      community.general.proxmox_kvm: {vmid: "{{ vmid }}", state: started}
    - name: Wait for SSH
      delegate_to: localhost
      ansible.builtin.wait_for: {host: "{{ ansible_host }}", port: 2222}
    - name: Wait for cloud-init, and install the guest agent
      when: first_run
      ansible.builtin.raw: >-
        cloud-init status --wait; sudo apt-get update && sudo apt-get install -y qemu-guest-agent
